#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "davit/error.h"
#include "davit/json.h"
#include "davit/times.h"

namespace davit {

// An amount such as "500m", "1.5Gi" or "2e3", as in Kubernetes' resource.Quantity.
//
// Contract: it is exact to a billionth, and rounds anything finer away from zero. Arithmetic keeps
//           the notation of the left side, and throws TooLarge beyond about 10^28.
class Quantity {
 public:
  Quantity() = default;
  explicit Quantity(int64_t value) : nanos_(static_cast<Nanos>(value) * kBillion) {}
  // Throws Invalid if `text` is malformed.
  explicit Quantity(std::string_view text);

  static std::optional<Quantity> Parse(std::string_view text);

  // As it was written or, after arithmetic, in the form that the API server would give it.
  [[nodiscard]] std::string ToString() const;

  // Both round away from zero, and throw TooLarge if the result does not fit.
  [[nodiscard]] int64_t Value() const { return InUnitsOf(kBillion); }
  [[nodiscard]] int64_t MilliValue() const { return InUnitsOf(kBillion / 1000); }
  [[nodiscard]] double AsDouble() const { return static_cast<double>(nanos_) / 1e9; }

  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

  Quantity operator+(const Quantity& other) const {
    return (nanos_ == 0 ? other : *this).With(nanos_ + other.nanos_);
  }
  Quantity operator-(const Quantity& other) const { return *this + -other; }
  Quantity operator-() const { return With(-nanos_); }
  Quantity operator*(int64_t factor) const;
  Quantity& operator+=(const Quantity& other) { return *this = *this + other; }
  Quantity& operator-=(const Quantity& other) { return *this = *this - other; }

  // From a JSON string or number. ToJson gives the same type again.
  static std::optional<Quantity> FromJson(const Json& json);
  [[nodiscard]] Json ToJson() const;

 private:
  __extension__ using Nanos = __int128;
  enum class Notation : uint8_t { kDecimal, kBinary, kExponent };

  static constexpr Nanos kBillion = 1'000'000'000;
  static constexpr Nanos kMost = Nanos{1} << 124U;  // The sum of two still fits.
  static constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                                        "M", "G", "T", "P", "E"};
  static constexpr std::array<std::string_view, 6> kBinarySuffixes = {"Ki", "Mi", "Gi",
                                                                      "Ti", "Pi", "Ei"};

  static std::string Times1024(std::string digits);

  bool ReadSuffix(std::string_view text, int64_t& exponent, int& powers_of_1024);

  [[nodiscard]] Quantity With(Nanos nanos) const;

  [[nodiscard]] int64_t InUnitsOf(Nanos unit) const;

  Nanos nanos_ = 0;
  Notation notation_ = Notation::kDecimal;
  bool is_number_ = false;
  std::string text_;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/quantity.h"
#endif

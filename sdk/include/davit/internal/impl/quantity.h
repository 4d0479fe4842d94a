#pragma once

#include "davit/internal/inline.h"
#include "davit/quantity.h"

namespace davit {

DAVIT_INLINE Quantity::Quantity(std::string_view text) {
  const std::optional<Quantity> parsed = Parse(text);
  if (!parsed) throw Invalid("\"" + std::string(text) + "\" is not a quantity such as 500m or 1Gi");
  *this = *parsed;
}

DAVIT_INLINE std::optional<Quantity> Quantity::Parse(std::string_view text) {
  Quantity quantity;
  quantity.text_ = text;
  const bool negative = internal::TakeChar(text, '-');
  if (!negative) internal::TakeChar(text, '+');
  std::string digits(internal::TakeDigits(text));
  const std::string_view fraction = internal::TakeChar(text, '.') ? internal::TakeDigits(text) : "";
  digits += fraction;
  int64_t exponent = 0;
  int powers_of_1024 = 0;
  if (digits.empty() || !quantity.ReadSuffix(text, exponent, powers_of_1024)) return std::nullopt;
  for (; powers_of_1024 > 0; --powers_of_1024) digits = Times1024(std::move(digits));
  // The digits before this position are whole billionths.
  const int64_t end = static_cast<int64_t>(digits.size() - fraction.size()) + exponent + 9;
  Nanos& nanos = quantity.nanos_;
  for (int64_t i = 0; i < end; ++i) {
    if (nanos > kMost / 10) return std::nullopt;
    nanos = nanos * 10 + (std::cmp_less(i, digits.size()) ? digits[i] - '0' : 0);
  }
  if (digits.find_first_not_of('0', std::max<int64_t>(end, 0)) != std::string::npos) ++nanos;
  if (negative) nanos = -nanos;
  return quantity;
}

DAVIT_INLINE std::string Quantity::ToString() const {
  if (!text_.empty()) return text_;
  if (nanos_ == 0) return "0";
  Nanos number = nanos_ < 0 ? -nanos_ : nanos_;
  std::string suffix;
  if (notation_ == Notation::kBinary && number % kBillion == 0 && number >= 1024 * kBillion) {
    number /= kBillion;
    for (size_t i = 0; i < kBinarySuffixes.size() && number % 1024 == 0; ++i, number /= 1024)
      suffix = kBinarySuffixes[i];
  } else {
    int exponent = -9;
    for (; exponent < 18 && number % 1000 == 0; exponent += 3) number /= 1000;
    suffix = kDecimalSuffixes[exponent / 3 + 3];
    if (notation_ == Notation::kExponent && exponent != 0) suffix = "e" + std::to_string(exponent);
  }
  std::string digits;
  for (; number != 0; number /= 10)
    digits.insert(digits.begin(), static_cast<char>('0' + number % 10));
  return (nanos_ < 0 ? "-" : "") + digits + suffix;
}

DAVIT_INLINE Quantity Quantity::operator*(int64_t factor) const {
  const Nanos size = factor < 0 ? -static_cast<Nanos>(factor) : factor;
  const bool fits = size == 0 || (nanos_ <= kMost / size && -nanos_ <= kMost / size);
  return With(fits ? nanos_ * factor : kMost + 1);
}

DAVIT_INLINE std::optional<Quantity> Quantity::FromJson(const Json& json) {
  std::optional<Quantity> quantity = Parse(json.IsNumber() ? json.Dump() : json.AsString());
  if (quantity) quantity->is_number_ = json.IsNumber();
  return quantity;
}

DAVIT_INLINE Json Quantity::ToJson() const {
  return is_number_ ? Json::Parse(text_) : Json(ToString());
}

DAVIT_INLINE std::string Quantity::Times1024(std::string digits) {
  int carry = 0;
  for (size_t i = digits.size(); i > 0; --i, carry /= 10) {
    carry += (digits[i - 1] - '0') * 1024;
    digits[i - 1] = static_cast<char>('0' + carry % 10);
  }
  return std::to_string(carry) + digits;
}

DAVIT_INLINE bool Quantity::ReadSuffix(std::string_view text, int64_t& exponent,
                                       int& powers_of_1024) {
  for (size_t i = 0; i < kDecimalSuffixes.size(); ++i) {
    if (text != kDecimalSuffixes[i]) continue;
    exponent = 3 * static_cast<int64_t>(i) - 9;
    return true;
  }
  for (size_t i = 0; i < kBinarySuffixes.size(); ++i) {
    if (text != kBinarySuffixes[i]) continue;
    notation_ = Notation::kBinary;
    powers_of_1024 = static_cast<int>(i) + 1;
    return true;
  }
  if (!internal::TakeChar(text, 'e') && !internal::TakeChar(text, 'E')) return false;
  notation_ = Notation::kExponent;
  const bool negative = internal::TakeChar(text, '-');
  if (!negative) internal::TakeChar(text, '+');
  const std::string_view digits = internal::TakeDigits(text);
  if (digits.empty() || digits.size() > 4 || !text.empty()) return false;
  exponent = (negative ? -1 : 1) * std::stoi(std::string(digits));
  return true;
}

DAVIT_INLINE Quantity Quantity::With(Nanos nanos) const {
  if (nanos > kMost || -nanos > kMost) throw TooLarge("a quantity has overflowed");
  Quantity result;
  result.nanos_ = nanos;
  result.notation_ = notation_;
  return result;
}

DAVIT_INLINE int64_t Quantity::InUnitsOf(Nanos unit) const {
  const Nanos count = (nanos_ + (nanos_ < 0 ? 1 - unit : unit - 1)) / unit;
  if (count != static_cast<int64_t>(count)) throw TooLarge(ToString() + " does not fit in 64 bits");
  return static_cast<int64_t>(count);
}

}  // namespace davit

// The syntax and meaning of label selectors. The host uses it too.
#pragma once

#include <algorithm>
#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace davit::internal {

inline constexpr const char* kLabelSelectorSyntax =
    "expected a, !a, a=b, a!=b, a in (b,c) or a notin (b,c), joined by commas";

class SelectorTokens {
 public:
  explicit SelectorTokens(std::string_view text) : rest_(text) {}

  bool AtEnd();

  bool Accept(std::string_view symbol);

  // A key or value; it may be empty.
  std::string Word();

 private:
  std::string_view rest_;
};

struct LabelRequirement {
  enum class Operator { kIn, kNotIn, kExists, kAbsent, kGreater, kLess };

  std::string key;
  Operator op = Operator::kExists;
  std::set<std::string> values{};

  auto operator<=>(const LabelRequirement&) const = default;

  static std::optional<LabelRequirement> Parse(SelectorTokens& tokens);

  // `label` is the value of the object's label `key`, if it has one.
  [[nodiscard]] bool Holds(const std::optional<std::string>& label) const;

  [[nodiscard]] std::string ToString() const;
};

using LabelRequirements = std::set<LabelRequirement>;

// Nothing if `text` is malformed.
std::optional<LabelRequirements> ParseLabelSelector(std::string_view text);

std::string FormatLabelSelector(const LabelRequirements& requirements);

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/label_requirements.h"
#endif

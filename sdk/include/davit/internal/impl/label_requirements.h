#pragma once

#include "davit/internal/inline.h"
#include "davit/internal/label_requirements.h"

namespace davit::internal {

DAVIT_INLINE bool SelectorTokens::AtEnd() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  return rest_.empty();
}

DAVIT_INLINE bool SelectorTokens::Accept(std::string_view symbol) {
  if (AtEnd() || !rest_.starts_with(symbol)) return false;
  rest_.remove_prefix(symbol.size());
  return true;
}

DAVIT_INLINE std::string SelectorTokens::Word() {
  if (AtEnd()) return {};
  constexpr std::string_view kWordBytes =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
  std::string word(rest_.substr(0, rest_.find_first_not_of(kWordBytes)));
  rest_.remove_prefix(word.size());
  return word;
}

inline std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

DAVIT_INLINE std::optional<LabelRequirement> LabelRequirement::Parse(SelectorTokens& tokens) {
  const bool negated = tokens.Accept("!");
  const std::string key = tokens.Word();
  if (key.empty()) return std::nullopt;
  if (negated) return {{key, Operator::kAbsent}};
  if (tokens.Accept("!=")) return {{key, Operator::kNotIn, {tokens.Word()}}};
  if (tokens.Accept("==") || tokens.Accept("=")) return {{key, Operator::kIn, {tokens.Word()}}};
  if (const bool greater = tokens.Accept(">"); greater || tokens.Accept("<")) {
    const std::string bound = tokens.Word();
    if (!ParseInteger(bound)) return std::nullopt;
    return {{key, greater ? Operator::kGreater : Operator::kLess, {bound}}};
  }
  const std::string word = tokens.Word();
  if (word.empty()) return {{key, Operator::kExists}};
  if ((word != "in" && word != "notin") || !tokens.Accept("(")) return std::nullopt;
  LabelRequirement requirement{key, word == "in" ? Operator::kIn : Operator::kNotIn};
  do {
    requirement.values.insert(tokens.Word());
  } while (tokens.Accept(","));
  if (!tokens.Accept(")")) return std::nullopt;
  return requirement;
}

DAVIT_INLINE bool LabelRequirement::Holds(const std::optional<std::string>& label) const {
  switch (op) {
    case Operator::kIn:
      return label && values.contains(*label);
    case Operator::kNotIn:
      return !label || !values.contains(*label);
    case Operator::kExists:
      return label.has_value();
    case Operator::kAbsent:
      return !label;
    case Operator::kGreater:
    case Operator::kLess:
      break;
  }
  const auto value = ParseInteger(label.value_or(""));
  const auto bound = ParseInteger(*values.begin());
  return value && (op == Operator::kGreater ? value > bound : value < bound);
}

DAVIT_INLINE std::string LabelRequirement::ToString() const {
  std::string list;
  for (const std::string& value : values) list.append(value) += ',';
  if (!list.empty()) list.pop_back();
  switch (op) {
    case Operator::kIn:
      return values.size() == 1 ? key + "=" + list : key + " in (" + list + ")";
    case Operator::kNotIn:
      return values.size() == 1 ? key + "!=" + list : key + " notin (" + list + ")";
    case Operator::kAbsent:
      return "!" + key;
    case Operator::kGreater:
      return key + ">" + list;
    case Operator::kLess:
      return key + "<" + list;
    case Operator::kExists:
      break;
  }
  return key;
}

DAVIT_INLINE std::optional<LabelRequirements> ParseLabelSelector(std::string_view text) {
  LabelRequirements requirements;
  SelectorTokens tokens(text);
  if (tokens.AtEnd()) return requirements;
  do {
    const std::optional<LabelRequirement> requirement = LabelRequirement::Parse(tokens);
    if (!requirement) return std::nullopt;
    requirements.insert(*requirement);
  } while (tokens.Accept(","));
  if (!tokens.AtEnd()) return std::nullopt;
  return requirements;
}

DAVIT_INLINE std::string FormatLabelSelector(const LabelRequirements& requirements) {
  std::string text;
  for (const LabelRequirement& requirement : requirements) {
    text.append(text.empty() ? "" : ",").append(requirement.ToString());
  }
  return text;
}

}  // namespace davit::internal

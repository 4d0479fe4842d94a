#pragma once

#include "davit/internal/inline.h"
#include "davit/labels.h"

namespace davit {

DAVIT_INLINE LabelMatcher LabelMatcher::Parse(std::string_view text) {
  auto requirements = internal::ParseLabelSelector(text);
  if (!requirements) {
    throw Invalid("label selector " + Json(text).Dump() + ": " + internal::kLabelSelectorSyntax);
  }
  return LabelMatcher(std::move(*requirements));
}

DAVIT_INLINE LabelMatcher LabelMatcher::Of(const Json& selector) {
  if (selector.IsNull()) return Parse("none,!none");
  if (!selector.IsObject()) throw Invalid("a label selector must be an object");
  // A misspelt member, or a Service's plain map of labels, would match everything.
  for (const auto& [member, value] : selector.members()) {
    if (member == "matchLabels" ? value.IsObject()
                                : member == "matchExpressions" && value.IsArray())
      continue;
    if (value.IsNull()) continue;
    throw Invalid(
        "a label selector has only the map matchLabels and the list matchExpressions, not " +
        Json{{member, value}}.Dump());
  }
  internal::LabelRequirements requirements;
  for (const auto& [key, value] : selector["matchLabels"].members()) {
    requirements.insert({key, Operator::kIn, {ValueOf(value)}});
  }
  for (const Json& expression : selector["matchExpressions"].items()) {
    requirements.insert(RequirementOf(expression));
  }
  return LabelMatcher(std::move(requirements));
}

DAVIT_INLINE bool LabelMatcher::Matches(const Object& object) const {
  return AllHold([&](const std::string& key) { return object["metadata"]["labels"][key].json(); });
}

DAVIT_INLINE bool LabelMatcher::MatchesLabels(const Json& labels) const {
  return AllHold([&](const std::string& key) { return labels[key]; });
}

DAVIT_INLINE std::string LabelMatcher::ToString() const {
  return internal::FormatLabelSelector(requirements_);
}

DAVIT_INLINE LabelMatcher::LabelMatcher(internal::LabelRequirements requirements)
    : requirements_(std::move(requirements)) {
  for (const internal::LabelRequirement& requirement : requirements_) {
    if (!IsLabelKey(requirement.key))
      throw Invalid(Json(requirement.key).Dump() + " is no label key");
    for (const std::string& value : requirement.values) ValueOf(value);
  }
}

DAVIT_INLINE std::string LabelMatcher::ValueOf(const Json& value) {
  if (value.IsString() && IsLabelValue(value.AsString())) return value.AsString();
  throw Invalid(value.Dump() + " is no label value");
}

DAVIT_INLINE internal::LabelRequirement LabelMatcher::RequirementOf(const Json& expression) {
  internal::LabelRequirement requirement{expression["key"].AsString()};
  for (const Json& value : expression["values"].items()) requirement.values.insert(ValueOf(value));
  const Json& name = expression["operator"];
  const bool takes_values = name == "In" || name == "NotIn";
  if (!takes_values && name != "Exists" && name != "DoesNotExist") {
    throw Invalid("a label selector's operator is In, NotIn, Exists or DoesNotExist, not " +
                  name.Dump());
  }
  if (takes_values == requirement.values.empty()) {
    throw Invalid("a label selector's operator " + name.AsString() +
                  (takes_values ? " needs values" : " takes no values"));
  }
  if (takes_values) requirement.op = name == "In" ? Operator::kIn : Operator::kNotIn;
  if (name == "DoesNotExist") requirement.op = Operator::kAbsent;
  return requirement;
}

}  // namespace davit

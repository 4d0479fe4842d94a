#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "davit/error.h"
#include "davit/internal/label_requirements.h"
#include "davit/json.h"
#include "davit/object.h"
#include "davit/text.h"

namespace davit {

// A label selector, which matches objects as the API server would. A malformed one throws Invalid.
class LabelMatcher {
 public:
  // From text such as "app=web,tier in (a,b),!canary". Empty text matches everything.
  static LabelMatcher Parse(std::string_view text) {
    auto requirements = internal::ParseLabelSelector(text);
    if (!requirements) {
      throw Invalid("label selector " + Json(text).Dump() + ": " + internal::kLabelSelectorSyntax);
    }
    return LabelMatcher(std::move(*requirements));
  }

  // From a metav1.LabelSelector, such as a Deployment's spec.selector. As in Kubernetes, {} matches
  // everything, and null nothing.
  static LabelMatcher Of(const Json& selector) {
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

  // The object's watch must declare the labels that the selector names.
  [[nodiscard]] bool Matches(const Object& object) const {
    return AllHold(
        [&](const std::string& key) { return object["metadata"]["labels"][key].json(); });
  }
  // `labels` is a map, such as a Pod template's metadata.labels.
  [[nodiscard]] bool MatchesLabels(const Json& labels) const {
    return AllHold([&](const std::string& key) { return labels[key]; });
  }

  // For a watch or a list.
  [[nodiscard]] std::string ToString() const {
    return internal::FormatLabelSelector(requirements_);
  }

 private:
  using Operator = internal::LabelRequirement::Operator;

  // Keys and values are checked, so that none can change the meaning of ToString.
  explicit LabelMatcher(internal::LabelRequirements requirements)
      : requirements_(std::move(requirements)) {
    for (const internal::LabelRequirement& requirement : requirements_) {
      if (!IsLabelKey(requirement.key))
        throw Invalid(Json(requirement.key).Dump() + " is no label key");
      for (const std::string& value : requirement.values) ValueOf(value);
    }
  }

  static std::string ValueOf(const Json& value) {
    if (value.IsString() && IsLabelValue(value.AsString())) return value.AsString();
    throw Invalid(value.Dump() + " is no label value");
  }

  static internal::LabelRequirement RequirementOf(const Json& expression) {
    internal::LabelRequirement requirement{expression["key"].AsString()};
    for (const Json& value : expression["values"].items())
      requirement.values.insert(ValueOf(value));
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

  template <typename LabelOf>
  [[nodiscard]] bool AllHold(const LabelOf& label_of) const {
    for (const internal::LabelRequirement& requirement : requirements_) {
      const Json label = label_of(requirement.key);
      if (!requirement.Holds(label.IsNull() ? std::nullopt : std::optional(label.AsString())))
        return false;
    }
    return true;
  }

  internal::LabelRequirements requirements_;
};

}  // namespace davit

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
  static LabelMatcher Parse(std::string_view text);

  // From a metav1.LabelSelector, such as a Deployment's spec.selector. As in Kubernetes, {} matches
  // everything, and null nothing.
  static LabelMatcher Of(const Json& selector);

  // The object's watch must declare the labels that the selector names.
  [[nodiscard]] bool Matches(const Object& object) const;
  // `labels` is a map, such as a Pod template's metadata.labels.
  [[nodiscard]] bool MatchesLabels(const Json& labels) const;

  // For a watch or a list.
  [[nodiscard]] std::string ToString() const;

 private:
  using Operator = internal::LabelRequirement::Operator;

  // Keys and values are checked, so that none can change the meaning of ToString.
  explicit LabelMatcher(internal::LabelRequirements requirements);

  static std::string ValueOf(const Json& value);

  static internal::LabelRequirement RequirementOf(const Json& expression);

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

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/labels.h"
#endif

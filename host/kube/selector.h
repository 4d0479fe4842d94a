#pragma once

#include <compare>
#include <set>
#include <string>
#include <string_view>

#include "davit/internal/label_requirements.h"
#include "host/base/result.h"
#include "host/json/json_view.h"

namespace davit::kube {

// Selectors that differ only in order or spacing are equal. An empty one matches everything.
class LabelSelector {
 public:
  static base::Result<LabelSelector> Parse(std::string_view text);

  bool Matches(json::JsonView object) const;
  bool empty() const { return requirements_.empty(); }
  const auto& requirements() const { return requirements_; }
  std::string ToString() const;

  auto operator<=>(const LabelSelector&) const = default;

 private:
  davit::internal::LabelRequirements requirements_;
};

class FieldSelector {
 public:
  static base::Result<FieldSelector> Parse(std::string_view text);
  static FieldSelector ForName(std::string_view name);

  // `object` is whole, with its apiVersion and kind. Exact for built-in and custom resources.
  bool Matches(json::JsonView object) const;
  // Whether `object` has every selected field. If not, an aggregated API may compute the field
  // from others, and Matches may be wrong.
  bool FindsAllFields(json::JsonView object) const;
  // Whether a change to an object can take it out of the selection.
  bool SelectsMutableFields() const;
  // The one name that it selects, or empty.
  std::string SelectedName() const;
  std::string ToString() const;

  struct Requirement {
    std::string field;
    bool equal = true;
    std::string value;

    auto operator<=>(const Requirement&) const = default;
  };

  auto operator<=>(const FieldSelector&) const = default;

 private:
  std::set<Requirement> requirements_;
};

}  // namespace davit::kube

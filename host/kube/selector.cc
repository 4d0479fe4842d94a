#include "host/kube/selector.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "host/base/text.h"

namespace davit::kube {
namespace {

base::Error Malformed(std::string_view what, std::string_view text, std::string_view cause) {
  return {base::ErrorKind::kInvalid, fmt::format("{} selector \"{}\": {}", what, text, cause)};
}

template <typename Range, typename Format>
std::string Joined(const Range& items, Format format) {
  std::string text;
  for (const auto& item : items) text += format(item) + ",";
  if (!text.empty()) text.pop_back();
  return text;
}

bool NeedsEscape(char c) { return c == '\\' || c == ',' || c == '='; }

// Takes a value off `rest`, up to an unescaped comma.
std::optional<std::string> TakeFieldValue(std::string_view& rest) {
  std::string value;
  for (; !rest.empty() && rest.front() != ','; rest.remove_prefix(1)) {
    if (rest.front() == '=') return std::nullopt;
    if (rest.front() == '\\') {
      rest.remove_prefix(1);
      if (rest.empty() || !NeedsEscape(rest.front())) return std::nullopt;
    }
    value += rest.front();
  }
  return value;
}

// The selectable fields of built-in kinds that are not the string at the path of their name.
struct SpecialField {
  std::string_view api_version;
  std::string_view kind;
  std::string_view field;
  std::string_view path;
  std::string_view if_omitted;
};

constexpr std::array<SpecialField, 10> kSpecialFields = {{
    {"batch/v1", "Job", "status.successful", "status.succeeded", "0"},
    {"apps/v1", "ReplicaSet", "status.replicas", "status.replicas", "0"},
    {"v1", "ReplicationController", "status.replicas", "status.replicas", "0"},
    {"v1", "Event", "source", "source.component", ""},
    {"v1", "Event", "source", "reportingComponent", ""},  // If the above is omitted.
    {"v1", "Namespace", "name", "metadata.name", ""},
    {"v1", "Node", "spec.unschedulable", "spec.unschedulable", "false"},
    {"v1", "Pod", "spec.hostNetwork", "spec.hostNetwork", "false"},
    {"v1", "Pod", "spec.host", "spec.nodeName", ""},
    {"v1", "Pod", "status.podIPs", "", ""},  // Accepted, but the server never gives it a value.
}};

std::optional<std::string> ScalarAt(json::JsonView object, std::string_view path) {
  json::JsonDescent descent(object);
  for (size_t dot = 0; dot != std::string_view::npos; path.remove_prefix(dot + 1)) {
    dot = path.find('.');
    descent.Into(path.substr(0, dot));
  }
  const json::JsonView value = descent.value();
  if (value.is_string()) return value.String();
  const bool scalar =
      value.type() == json::JsonType::kNumber || value.type() == json::JsonType::kBool;
  return scalar ? std::optional<std::string>(value.text()) : std::nullopt;
}

// The text that the server compares a selector's value with. Nothing if `object` lacks the field.
std::optional<std::string> FieldValue(json::JsonView object, std::string_view field) {
  std::optional<std::string> if_omitted;
  for (const SpecialField& special : kSpecialFields) {
    if (special.field != field || !object["kind"].IsString(special.kind) ||
        !object["apiVersion"].IsString(special.api_version)) {
      continue;
    }
    if (auto value = ScalarAt(object, special.path)) return value;
    if_omitted = special.if_omitted;
  }
  return if_omitted ? if_omitted : ScalarAt(object, field);
}

}  // namespace

base::Result<LabelSelector> LabelSelector::Parse(std::string_view text) {
  auto requirements = davit::internal::ParseLabelSelector(text);
  if (!requirements) return Malformed("label", text, davit::internal::kLabelSelectorSyntax);
  LabelSelector selector;
  selector.requirements_ = std::move(*requirements);
  return selector;
}

bool LabelSelector::Matches(json::JsonView object) const {
  if (empty()) return true;
  const json::JsonView labels = object["metadata"]["labels"];
  return std::ranges::all_of(requirements_, [&](const auto& requirement) {
    const json::JsonView label = labels[requirement.key];
    return requirement.Holds(label.exists() ? std::optional(label.String()) : std::nullopt);
  });
}

std::string LabelSelector::ToString() const {
  return davit::internal::FormatLabelSelector(requirements_);
}

base::Result<FieldSelector> FieldSelector::Parse(std::string_view text) {
  FieldSelector selector;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.front() == ',') {
      rest.remove_prefix(1);
      continue;
    }
    davit::internal::SelectorTokens tokens(rest.substr(0, rest.find_first_of("!=")));
    Requirement requirement{.field = tokens.Word()};
    rest.remove_prefix(std::min(rest.find_first_of("!="), rest.size()));
    requirement.equal = rest.starts_with('=');
    if (requirement.field.empty() || !tokens.AtEnd() ||
        (!requirement.equal && !rest.starts_with("!="))) {
      return Malformed("field", text, "expected a=b or a!=b, joined by commas");
    }
    rest.remove_prefix(rest.substr(1).starts_with('=') ? 2 : 1);
    const auto value = TakeFieldValue(rest);
    if (!value) return Malformed("field", text, R"(in a value, write \\, \, and \=)");
    requirement.value = *value;
    selector.requirements_.insert(std::move(requirement));
  }
  return selector;
}

FieldSelector FieldSelector::ForName(std::string_view name) {
  FieldSelector selector;
  selector.requirements_.insert({.field = "metadata.name", .value = std::string(name)});
  return selector;
}

bool FieldSelector::Matches(json::JsonView object) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& one) {
    return (FieldValue(object, one.field).value_or("") == one.value) == one.equal;
  });
}

bool FieldSelector::FindsAllFields(json::JsonView object) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& one) {
    return FieldValue(object, one.field).has_value();
  });
}

bool FieldSelector::SelectsMutableFields() const {
  return std::ranges::any_of(requirements_, [](const Requirement& one) {
    return one.field != "metadata.name" && one.field != "metadata.namespace";
  });
}

std::string FieldSelector::SelectedName() const {
  for (const Requirement& one : requirements_) {
    if (one.equal && one.field == "metadata.name") return one.value;
  }
  return {};
}

std::string FieldSelector::ToString() const {
  return Joined(requirements_, [](const Requirement& one) {
    std::string text = one.field + (one.equal ? "=" : "!=");
    for (const char c : one.value) {
      if (NeedsEscape(c)) text += '\\';
      text += c;
    }
    return text;
  });
}

}  // namespace davit::kube

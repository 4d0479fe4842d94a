#include "host/cache/field_path.h"

#include <algorithm>
#include <span>

namespace davit::cache {
namespace {

template <typename Visitor>
void VisitValues(json::JsonView value, std::span<const std::string> path, const Visitor& visit) {
  json::JsonDescent descent(value);
  for (; !path.empty() && path.front() != kEachElement; path = path.subspan(1)) {
    descent.Into(path.front());
  }
  value = descent.value();
  if (path.empty()) {
    if (value.exists()) visit(value);
    return;
  }
  for (const json::JsonView element : value.Elements())
    VisitValues(element, path.subspan(1), visit);
}

void AddScalar(json::JsonView value, std::vector<std::string>& scalars) {
  if (value.is_string()) {
    scalars.push_back(value.String());
  } else if (value.type() == json::JsonType::kNumber || value.type() == json::JsonType::kBool) {
    scalars.emplace_back(value.text());
  }
}

bool IsManagedFields(const FieldPath& path) {
  return path.size() >= 2 && path[0] == "metadata" && path[1] == "managedFields";
}

bool PathCovers(const FieldPath& wide, const FieldPath& narrow) {
  return wide.size() <= narrow.size() && std::equal(wide.begin(), wide.end(), narrow.begin()) &&
         IsManagedFields(wide) == IsManagedFields(narrow);
}

// Only a prefix of a path can cover it.
bool AnyCovers(const std::set<FieldPath>& paths, const FieldPath& path) {
  for (FieldPath prefix = path;; prefix.pop_back()) {
    if (paths.contains(prefix) && PathCovers(prefix, path)) return true;
    if (prefix.empty()) return false;
  }
}

std::vector<json::JsonView> ValuesAt(json::JsonView object, const FieldPath& path) {
  std::vector<json::JsonView> found;
  VisitValues(object, path, [&](json::JsonView value) { found.push_back(value); });
  return found;
}

}  // namespace

bool DiffersAt(json::JsonView before, json::JsonView after, const std::vector<FieldPath>& paths) {
  return std::ranges::any_of(paths, [&](const FieldPath& path) {
    return !std::ranges::equal(ValuesAt(before, path), ValuesAt(after, path), {},
                               &json::JsonView::text, &json::JsonView::text);
  });
}

std::vector<std::string> ScalarsAt(json::JsonView object, const FieldPath& path) {
  return IndexValues(object, {&path, 1});
}

std::vector<std::string> IndexValues(json::JsonView object, std::span<const FieldPath> paths) {
  std::vector<std::string> scalars;
  for (const FieldPath& path : paths) {
    VisitValues(object, path, [&](json::JsonView value) {
      AddScalar(value, scalars);
      for (const json::JsonView element : value.Elements()) AddScalar(element, scalars);
    });
  }
  std::ranges::sort(scalars);
  scalars.erase(std::unique(scalars.begin(), scalars.end()), scalars.end());
  return scalars;
}

FieldSet::FieldSet(std::initializer_list<FieldPath> paths) {
  for (const FieldPath& path : paths) Add(path);
}

void FieldSet::Add(const FieldPath& path) {
  if (AnyCovers(paths_, path)) return;
  // The paths that begin with this one follow it in the set's order.
  for (auto known = paths_.lower_bound(path);
       known != paths_.end() && std::ranges::mismatch(path, *known).in1 == path.end();) {
    known = PathCovers(path, *known) ? paths_.erase(known) : std::next(known);
  }
  paths_.insert(path);
}

void FieldSet::Add(const FieldSet& other) {
  for (const FieldPath& path : other.paths_) Add(path);
}

bool FieldSet::Covers(const FieldPath& path) const {
  return AnyCovers(paths_, path) || AnyCovers(IdentityFields().paths_, path);
}

bool FieldSet::Covers(const FieldSet& other) const {
  return std::ranges::all_of(other.paths_, [this](const FieldPath& path) { return Covers(path); });
}

bool FieldSet::IsMetadataOnly() const {
  return std::ranges::all_of(
      paths_, [](const FieldPath& path) { return !path.empty() && path.front() == "metadata"; });
}

const FieldSet& IdentityFields() {
  static const auto* const fields = new FieldSet{{"metadata", "name"},
                                                 {"metadata", "namespace"},
                                                 {"metadata", "uid"},
                                                 {"metadata", "generation"},
                                                 {"metadata", "resourceVersion"},
                                                 {"metadata", "deletionTimestamp"}};
  return *fields;
}

}  // namespace davit::cache

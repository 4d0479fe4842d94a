#pragma once

#include "davit/internal/inline.h"
#include "davit/internal/view.h"

namespace davit::internal {

DAVIT_INLINE const FieldTree* FieldTree::Find(std::string_view key) const {
  for (const FieldTree& child : children) {
    if (child.path.keys().back() == key) return &child;
  }
  return nullptr;
}

DAVIT_INLINE FieldTree& FieldTree::FindOrAdd(const std::string& key) {
  for (FieldTree& child : children) {
    if (child.path.keys().back() == key) return child;
  }
  children.push_back({path.Child(key), seen, {}});
  return children.back();
}

DAVIT_INLINE void FieldTree::Declare(const Path& declared, size_t depth) {
  if (seen == Seen::kWhole) return;
  const bool at_end = depth == declared.keys().size();
  if (!at_end) FindOrAdd(declared.keys()[depth]).Declare(declared, depth + 1);
  // Declaring every item of an array whole declares the whole array.
  if (at_end || (declared.keys()[depth] == "*" && Find("*")->seen == Seen::kWhole)) {
    seen = Seen::kWhole;
    children.clear();
  }
}

DAVIT_INLINE FieldTree::Seen FieldTree::SeenAt(const Path& field) const {
  const FieldTree* at = this;
  for (const std::string& key : field.keys()) {
    const FieldTree* child = at->Find(key);
    if (child == nullptr) return at->seen == Seen::kWhole ? Seen::kWhole : Seen::kNotAtAll;
    at = child;
  }
  return at->seen;
}

DAVIT_INLINE void FieldTree::FindPartlySeenArrays(const Json& patch,
                                                  std::vector<Path>& found) const {
  if (seen != Seen::kInPart) return;
  if (patch.IsArray()) found.push_back(path);
  for (const auto& [key, value] : patch.members()) {
    if (const FieldTree* child = Find(key)) child->FindPartlySeenArrays(value, found);
  }
}

DAVIT_INLINE FieldTree IdentityFields() {
  FieldTree fields;
  for (const char* identity :
       {"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid",
        "metadata.resourceVersion", "metadata.generation", "metadata.deletionTimestamp"}) {
    fields.Declare(identity);
  }
  return fields;
}

DAVIT_INLINE bool IsSameType(const Resource& a, const Resource& b) {
  return a.group == b.group && a.plural == b.plural;
}

DAVIT_INLINE std::shared_ptr<const View> WholeView(Resource resource) {
  return std::make_shared<View>(View{std::move(resource)});
}

}  // namespace davit::internal

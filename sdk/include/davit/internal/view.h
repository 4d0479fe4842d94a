#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/json.h"
#include "davit/path.h"
#include "davit/resource.h"

namespace davit::internal {

// What a watch declared, at and below one field.
struct FieldTree {
  enum class Seen { kInPart, kWhole, kNotAtAll };

  Path path;
  Seen seen = Seen::kInPart;
  std::vector<FieldTree> children;

  [[nodiscard]] const FieldTree* Find(std::string_view key) const {
    for (const FieldTree& child : children) {
      if (child.path.keys().back() == key) return &child;
    }
    return nullptr;
  }

  FieldTree& FindOrAdd(const std::string& key) {
    for (FieldTree& child : children) {
      if (child.path.keys().back() == key) return child;
    }
    children.push_back({path.Child(key), seen, {}});
    return children.back();
  }

  // Declares the field at `declared`, from its key number `depth` on.
  void Declare(const Path& declared, size_t depth = 0) {
    if (seen == Seen::kWhole) return;
    const bool at_end = depth == declared.keys().size();
    if (!at_end) FindOrAdd(declared.keys()[depth]).Declare(declared, depth + 1);
    // Declaring every item of an array whole declares the whole array.
    if (at_end || (declared.keys()[depth] == "*" && Find("*")->seen == Seen::kWhole)) {
      seen = Seen::kWhole;
      children.clear();
    }
  }

  // Whether the field at `field` is declared whole, in part or not at all.
  [[nodiscard]] Seen SeenAt(const Path& field) const {
    const FieldTree* at = this;
    for (const std::string& key : field.keys()) {
      const FieldTree* child = at->Find(key);
      if (child == nullptr) return at->seen == Seen::kWhole ? Seen::kWhole : Seen::kNotAtAll;
      at = child;
    }
    return at->seen;
  }

  // Adds to `found` the arrays in a merge patch that are only partly declared.
  void FindPartlySeenArrays(const Json& patch, std::vector<Path>& found) const {
    if (seen != Seen::kInPart) return;
    if (patch.IsArray()) found.push_back(path);
    for (const auto& [key, value] : patch.members()) {
      if (const FieldTree* child = Find(key)) child->FindPartlySeenArrays(value, found);
    }
  }
};

// How objects from one source appear to the plugin.
struct View {
  Resource resource;
  FieldTree fields{{}, FieldTree::Seen::kWhole, {}};
};

inline bool IsSameType(const Resource& a, const Resource& b) {
  return a.group == b.group && a.plural == b.plural;
}

inline std::shared_ptr<const View> WholeView(Resource resource) {
  return std::make_shared<View>(View{std::move(resource)});
}

}  // namespace davit::internal

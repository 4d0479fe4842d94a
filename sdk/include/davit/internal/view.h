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

  [[nodiscard]] const FieldTree* Find(std::string_view key) const;

  FieldTree& FindOrAdd(const std::string& key);

  // Declares the field at `declared`, from its key number `depth` on.
  void Declare(const Path& declared, size_t depth = 0);

  // Whether the field at `field` is declared whole, in part or not at all.
  [[nodiscard]] Seen SeenAt(const Path& field) const;

  // Adds to `found` the arrays in a merge patch that are only partly declared.
  void FindPartlySeenArrays(const Json& patch, std::vector<Path>& found) const;
};

// What every watch has.
FieldTree IdentityFields();

// How objects from one source appear to the plugin.
struct View {
  Resource resource;
  FieldTree fields{{}, FieldTree::Seen::kWhole, {}};
};

bool IsSameType(const Resource& a, const Resource& b);

std::shared_ptr<const View> WholeView(Resource resource);

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/view.h"
#endif

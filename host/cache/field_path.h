#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/json/json_view.h"

namespace davit::cache {

// Keys from an object's root. The empty path is the whole object.
using FieldPath = std::vector<std::string>;
inline constexpr std::string_view kEachElement = "*";
// An index finds an object by its values at any of these.
using IndexPaths = std::vector<FieldPath>;

// Compares text, so another spelling or order of the same members counts as a difference.
bool DiffersAt(json::JsonView before, json::JsonView after, const std::vector<FieldPath>& paths);
// The strings, numbers and booleans at `path`, as text. An array at its end gives its elements.
std::vector<std::string> ScalarsAt(json::JsonView object, const FieldPath& path);
std::vector<std::string> IndexValues(json::JsonView object, std::span<const FieldPath> paths);

// The fields that a subscriber reads, besides IdentityFields(). managedFields is included only by a
// path that names it, not by the whole object or the whole of metadata.
class FieldSet {
 public:
  FieldSet() = default;
  FieldSet(std::initializer_list<FieldPath> paths);

  void Add(const FieldPath& path);
  void Add(const FieldSet& other);

  bool Covers(const FieldPath& path) const;
  bool Covers(const FieldSet& other) const;
  bool IsWhole() const { return Covers(FieldPath()); }
  bool IsMetadataOnly() const;
  const std::set<FieldPath>& paths() const { return paths_; }

  bool operator==(const FieldSet&) const = default;

 private:
  std::set<FieldPath> paths_;  // None covers another.
};

// The metadata fields that every cached object keeps.
const FieldSet& IdentityFields();

}  // namespace davit::cache

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/cache/field_path.h"
#include "host/cache/object.h"

namespace davit::cache {

using ValueCounts = std::map<std::string, std::int64_t>;

// Objects by key, and indexes over them. Every result is ordered by key.
//
// Threading: not synchronized.
class Store {
 public:
  ObjectPtr Get(std::string_view key) const;
  // An empty namespace stands for all.
  std::vector<ObjectPtr> List(std::string_view name_space) const;

  // Each returns the object that had the key, if any.
  ObjectPtr Put(const ObjectPtr& object);
  ObjectPtr Erase(std::string_view key);

  // An index is shared by all who add its path, and goes when all have dropped it.
  void AddIndex(const FieldPath& path);
  void DropIndex(const FieldPath& path);
  std::vector<ObjectPtr> Lookup(const FieldPath& index, const std::string& value,
                                std::string_view name_space) const;
  ValueCounts Count(const FieldPath& index) const;

  size_t size() const { return objects_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  struct ByKey {
    using is_transparent = void;
    static std::string_view Key(std::string_view key) { return key; }
    static std::string_view Key(const ObjectPtr& object) { return object->key(); }
    bool operator()(const auto& a, const auto& b) const { return Key(a) < Key(b); }
  };
  using Objects = std::set<ObjectPtr, ByKey>;

  struct Index {
    int users = 0;
    std::map<std::string, Objects> by_value;
  };

  static std::vector<ObjectPtr> InNamespace(const Objects& objects, std::string_view name_space);
  static void Enter(Index& index, std::vector<std::string> values, const ObjectPtr& object);

  Objects objects_;
  std::map<FieldPath, Index> indexes_;
  size_t bytes_ = 0;
};

}  // namespace davit::cache

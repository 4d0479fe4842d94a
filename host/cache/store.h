#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "host/cache/field_path.h"
#include "host/cache/object.h"

namespace davit::cache {

using ValueCounts = std::map<std::string, std::int64_t>;

// Objects by key, and indexes over them. Every result is ordered by key.
//
// Threading: not synchronized.
class Store {
  struct Index;

 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  Store(Store&&) = default;
  Store& operator=(Store&&) = default;

  // An empty store with the same indexes.
  Store EmptyCopy() const;

  ObjectPtr Get(std::string_view key) const;
  // An empty namespace means all namespaces.
  std::vector<ObjectPtr> List(std::string_view name_space) const;

  // At most `count` objects whose keys come after `key`.
  std::vector<ObjectPtr> ListAfter(std::string_view key, size_t count) const;

  // Each returns the object that had the key, if any.
  ObjectPtr Put(const ObjectPtr& object);
  ObjectPtr Erase(std::string_view key);

  // Indexes are reference-counted by their paths. BuildIndex reads every object, so it is a
  // separate, const step that can run while others read the store.
  Index BuildIndex(const IndexPaths& paths) const;
  void AddIndex(const IndexPaths& paths, Index built);
  void DropIndex(const IndexPaths& paths);
  std::vector<ObjectPtr> Lookup(const IndexPaths& index, const std::string& value,
                                std::string_view name_space) const;
  ValueCounts Count(const IndexPaths& index) const;

  size_t size() const { return slots_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  // Holds a key's current object. `order_` and the indexes point to the slot, so an update does not
  // have to change them.
  struct Slot {
    mutable ObjectPtr object;
  };

  static std::string_view KeyOf(std::string_view key) { return key; }
  static std::string_view KeyOf(const Slot& slot) { return slot.object->key(); }
  static std::string_view KeyOf(const Slot* slot) { return KeyOf(*slot); }

  struct ByKey {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) < KeyOf(b); }
  };
  struct SameKey {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) == KeyOf(b); }
  };
  struct HashOfKey {
    using is_transparent = void;
    size_t operator()(const auto& a) const { return std::hash<std::string_view>()(KeyOf(a)); }
  };

  using SortedSlots = std::set<const Slot*, ByKey>;
  struct Index {
    int users = 0;
    std::map<std::string, SortedSlots> by_value;
  };

  static std::vector<ObjectPtr> InNamespace(const SortedSlots& slots, std::string_view name_space);
  static void AddToIndex(Index& index, std::vector<std::string> values, const Slot& slot);
  static void RemoveFromIndex(Index& index, const std::vector<std::string>& values,
                              const Slot& slot);
  // Updates the indexes for a change from `before` to `after`. Either may be null.
  void Reindex(const Slot& slot, const Object* before, const Object* after);

  std::unordered_set<Slot, HashOfKey, SameKey> slots_;
  SortedSlots order_;
  std::map<IndexPaths, Index> indexes_;
  size_t bytes_ = 0;
};

}  // namespace davit::cache

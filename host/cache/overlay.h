#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/cache/store.h"

namespace davit::cache {

struct Selection {
  std::string name_space;             // Empty for all.
  const IndexPaths* index = nullptr;  // One of the subscription's, to look `value` up in.
  std::string value;

  std::vector<ObjectPtr> From(const Store& store) const {
    return index == nullptr ? store.List(name_space) : store.Lookup(*index, value, name_space);
  }
};

struct IndexCounts {
  std::int64_t total = 0;
  ValueCounts counts;
};

// One subscriber's writes that the store does not show yet, so that it can read them back. A read's
// cost does not grow with the writes outside its result.
//
// Ownership: borrows the store, and the resource version up to which the store is complete.
// Threading: not synchronized.
class Overlay {
 public:
  struct Write {
    // What to show until the store reaches `version`. Null shows nothing.
    ObjectPtr object;
    std::string version;  // Empty if the server did not say.
    // An object that is gone, to be hidden for as long as the store has it.
    std::string deleted_uid;
    std::uint64_t lists_begun = 0;
    base::TimePoint time;
  };

  Overlay(const Store& store, const std::string& reached, const std::vector<IndexPaths>& indexes);

  void Record(const std::string& key, Write write);
  void CopyWrites(const Overlay& other);

  // The store's content with the writes applied.
  ObjectPtr Get(std::string_view key) const;
  std::vector<ObjectPtr> List(const Selection& selection) const;
  IndexCounts Count(const IndexPaths& index) const;

  // One of these three must follow each change to the store or its version.
  void AfterChange(const Change& change);
  void AfterNewVersion();
  // The list holds every write made before list number `complete_before` began.
  void AfterList(std::uint64_t complete_before);

  // Drops the writes that the watch should have delivered long ago.
  void Expire(base::TimePoint now);

 private:
  // Sorts as resource versions do: by length, and then by text.
  using VersionAndKey = std::tuple<size_t, std::string, std::string>;

  bool IsAhead(const Write& write) const;
  void Erase(const std::string& key);
  // Brings `shown_` and `replaced_` up to date for one key, and drops its write once the store
  // has it.
  void Refresh(const std::string& key);
  std::vector<std::string> Keys() const;

  const Store& store_;
  const std::string& reached_;
  std::map<std::string, Write, std::less<>> writes_;
  std::set<VersionAndKey> ahead_;  // The writes that are newer than `reached_`.
  Store shown_;                    // What reads get in place of the store's objects.
  Store replaced_;                 // The store's objects that reads do not get.
};

}  // namespace davit::cache

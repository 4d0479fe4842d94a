#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/resource.h"
#include "host/base/clock.h"
#include "sdk/testkit/memory_resources.h"

namespace davit::testing {

// One write. `before` is null for a create, and `after` is the last state for a delete.
struct ClusterChange {
  std::string resource;
  Json before;
  Json after;
  bool deleted = false;
};

// Objects, with the API server's rules for versions, generations and deletion. A refusal throws the
// davit::Error of its status. Resources go by FullName.
//
// Threading: not synchronized.
class MemoryCluster {
 public:
  // `clock` must outlive it.
  explicit MemoryCluster(const base::Clock& clock) : clock_(&clock) {}

  MemoryResources& resources() { return resources_; }

  // Null if there is none.
  Json Find(const std::string& resource, const Key& key) const;
  Json Get(const std::string& resource, const Key& key) const;
  std::vector<Json> List(const std::string& resource) const;
  std::string version() const { return std::to_string(version_); }

  Json Create(const std::string& resource, Json object);
  // A uid or resourceVersion in `object` is a precondition.
  Json Replace(const std::string& resource, Json object);
  // Creates the object if it is missing.
  Json Apply(const std::string& resource, const Json& applied, const std::string& manager);
  // `preconditions` may have a uid and a resourceVersion. Returns the last state.
  Json Delete(const std::string& resource, const Key& key, const Json& preconditions);

  std::vector<ClusterChange> TakeChanges();

 private:
  Json Store(const std::string& resource, Json object);
  Json Commit(const std::string& resource, const Json& before, Json after, bool deleted);
  std::string Timestamp() const;

  const base::Clock* clock_;
  MemoryResources resources_;
  std::map<std::string, std::map<Key, Json>> objects_;
  std::vector<ClusterChange> changes_;
  int64_t version_ = 1;
};

}  // namespace davit::testing

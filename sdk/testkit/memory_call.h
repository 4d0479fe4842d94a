#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "host/net/http.h"
#include "sdk/testkit/memory_cluster.h"

namespace davit::testing {

// One request to the fake API server, taken apart.
class MemoryCall : public Write {
 public:
  explicit MemoryCall(const net::Request& request);

  std::string full_name() const { return FullName(group_, resource); }
  bool writes() const { return verb != "get" && verb != "list"; }
  bool Matches(const Fault& fault) const;

  // Returns the reply. A refusal throws davit::Error.
  Json Run(MemoryCluster& cluster) const;

 private:
  void ReadPath(std::string_view path);
  std::string VerbOf(const net::Request& request) const;

  std::vector<Json> Selected(const MemoryCluster& cluster) const;
  Json List(const MemoryCluster& cluster) const;
  Json DeleteCollection(MemoryCluster& cluster) const;
  Json Scale(MemoryCluster& cluster) const;
  // The object that a write asks for. `stored` is null for a create or an apply.
  Json Wanted(const MemoryResources& resources, Json stored) const;
  void RefuseUnknownFields(const MemoryResources& resources, const Json& object) const;

  std::string group_;
  std::string version_;
  Json query_;
};

}  // namespace davit::testing

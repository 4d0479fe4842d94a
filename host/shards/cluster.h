#pragma once

#include <memory>
#include <string>

#include "host/cache/informer.h"
#include "host/election/election.h"
#include "host/election/lease_client.h"
#include "host/shards/layout.h"

namespace davit::shards {

// On the Lease of every shard and replica. The second is only on those of shards.
inline constexpr const char* kOwnerLabel = "davit.dev/shards-of";
inline constexpr const char* kPluginLabel = "davit.dev/plugin";

// How this replica reaches the Leases, and what they are called. The references must outlive it.
struct Cluster {
  std::shared_ptr<kube::Api> api;
  cache::InformerSource& informers;
  const base::Clock& clock;
  election::Settings settings;  // With its namespaces.
  std::string identity;

  election::LeaseClient Client(const std::string& lease) const {
    return {api, settings.name_space, lease};
  }
  election::LeaseName main_lease() const { return {settings.name, settings.name_space}; }
  std::string ShardLeaseName(const ShardId& shard) const;
  std::string ReplicaLeaseName() const;
  // An empty `plugin` gives those of a replica's Lease, which also select the Leases of all shards.
  election::Labels LabelsOf(const std::string& plugin = {}) const;
  std::string SelectorOf(const std::string& plugin = {}) const;

  // One renewal can fail, and be repeated within the term.
  base::Duration renew_period() const { return settings.renew_deadline / 3; }
};

}  // namespace davit::shards

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/shards/layout_publisher.h"
#include "host/shards/lease_cache.h"
#include "host/shards/main_lease.h"

namespace davit::shards {

// The Leases of that plugin's shards, or of all shards if it is empty, provided that none is held.
std::optional<std::vector<election::Lease>> ListIfReleased(const Cluster& cluster,
                                                           const std::string& plugin,
                                                           const View& view, Round& round);

// What the leader deletes: the Leases of dead replicas, and those of a layout that is changing.
//
// Threading: not synchronized.
class Cleanup {
 public:
  // Both must outlive it.
  Cleanup(const Cluster& cluster, LayoutPublisher& publisher)
      : cluster_(cluster), publisher_(publisher) {}

  // Tells the publisher of each plugin whose old shards are gone. Does nothing unless it leads.
  void Run(const View& view, const MainLease& main, Round& round);

 private:
  bool DeleteShardsIfReleased(const std::string& plugin, const View& view, Round& round);
  void Delete(const election::Lease& lease, Round& round) const;

  const Cluster& cluster_;
  LayoutPublisher& publisher_;
  base::TimePoint list_at_ = base::TimePoint::min();
};

}  // namespace davit::shards

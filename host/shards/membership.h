#pragma once

#include <optional>
#include <string>

#include "host/shards/lease_cache.h"
#include "host/shards/own_lease.h"
#include "host/shards/round.h"

namespace davit::shards {

// This replica's own Lease, which tells the others that it is there, and what it can run.
//
// Threading: not synchronized.
class Membership {
 public:
  // `cluster` must outlive it.
  explicit Membership(const Cluster& cluster)
      : cluster_(cluster), lease_(cluster, cluster.ReplicaLeaseName(), cluster.LabelsOf()) {}

  // Writes the Lease if anything has changed, or a renewal is due.
  void Announce(const Layout& runnable, const std::string& obeyed_command, const View& view,
                Round& round);
  void Leave(Round& round);

  bool announced() const { return announced_.has_value(); }
  // Whether its watch has not shown its renewals for a whole leaseDuration. It would then not see
  // the shards that the others leave to it.
  bool IsWatchStale(const View& view) const;

 private:
  const Cluster& cluster_;
  OwnLease lease_;
  std::optional<election::Annotations> announced_;
  base::TimePoint renew_at_;
  std::optional<base::TimePoint> unseen_since_;
};

}  // namespace davit::shards

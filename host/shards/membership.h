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

  // Call in each step, with whether its watch and the main Lease let it take shards. False until
  // they first do, and once they have not for a leaseDuration in which its own Lease could be
  // renewed. So it gives way to the others when the fault is its own, but not after an outage.
  bool StaysCandidate(bool can_take_shards);
  // Writes the Lease if anything has changed, or a renewal is due.
  void Announce(const Layout& runnable, const std::string& obeyed_command, Round& round);
  void Leave(Round& round);

  bool announced() const { return announced_.has_value(); }
  bool HasGivenWay() const { return cluster_.clock.Now() >= excused_until_; }

 private:
  const Cluster& cluster_;
  OwnLease lease_;
  std::optional<election::Annotations> announced_;
  base::TimePoint renew_at_;
  bool candidate_ = false;
  bool renewing_ = false;  // The last write succeeded.
  base::TimePoint excused_until_ = base::TimePoint::max();
};

}  // namespace davit::shards

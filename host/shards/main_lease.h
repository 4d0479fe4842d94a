#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/shards/cluster.h"
#include "host/shards/round.h"

namespace davit::shards {

// What the main Lease allowed when it was last read.
struct Reading {
  Layout layout;
  bool reserved = false;  // Otherwise its holder knows nothing of shards, or there are none.
  bool has_holder = false;
  base::TimePoint sent = base::TimePoint::min();
  // No term may last longer: a leaseDuration later, a host that knows nothing of shards could lead.
  base::TimePoint limit = base::TimePoint::min();

  bool Allows(const std::string& plugin, size_t count) const {
    return reserved && CountOf(layout, plugin) == count;
  }
};

// Reads the main Lease, and that of leaderElection.alsoHold. The election's watch cannot serve for
// this, since it does not say how old a version is.
//
// Threading: not synchronized.
class MainLease {
 public:
  // `cluster` must outlive it.
  explicit MainLease(const Cluster& cluster);

  // False if it fails. The last reading then stays.
  bool Read(Round& round);
  const Reading& reading() const { return reading_; }
  // The longest leaseDuration of this host and of the leaders that it has seen.
  base::Duration longest_duration() const { return longest_duration_; }
  // If the Lease is released and `no_shard_is_held`, withdraws the layout and the reservation.
  void EndReservation(Round& round, const std::function<bool()>& no_shard_is_held);

 private:
  struct Source {
    election::LeaseClient client;
    std::optional<election::Lease> lease;
    base::TimePoint read_at;
    base::TimePoint renewed_after = base::TimePoint::min();
  };

  const Cluster& cluster_;
  std::vector<Source> sources_;  // The main Lease is the last.
  Reading reading_;
  base::Duration longest_duration_ = cluster_.settings.lease_duration;
};

}  // namespace davit::shards

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/cache/subscription.h"
#include "host/shards/cluster.h"

namespace davit::shards {

// On a replica's Lease: its Candidate::runnable, and the number of the last command that it obeys.
inline constexpr const char* kRunnableAnnotation = "davit.dev/runnable";
inline constexpr const char* kObeyedAnnotation = "davit.dev/obeyed-command";

// On a shard's Lease while it is released: "true" if its last holder had MissedDeletes.
inline constexpr const char* kMissedDeletesAnnotation = "davit.dev/missed-deletes";

// The Lease of a shard or a replica, as the watch last showed it.
struct SeenLease {
  election::Lease lease;
  bool deleted = false;    // A shard's holder may still be writing, so it counts until it expires.
  base::TimePoint expiry;  // Counted from when this replica saw the record change.
  bool has_missed_deletes = false;

  // Of a replica's.
  Layout runnable;
  std::map<std::string, base::TimePoint> runnable_since;
  std::string obeyed_command;

  const std::string& holder() const { return lease.record().holder; }
  bool IsHeld(base::TimePoint now) const { return !holder().empty() && now < expiry; }
};

using SeenLeasePtr = std::shared_ptr<const SeenLease>;

// What a replica knows of the Leases at one moment.
struct View {
  // Null if the shard has no Lease.
  const SeenLease* Find(const ShardId& shard) const;
  // Empty if nobody holds it.
  std::string HolderOf(const ShardId& shard) const;

  base::TimePoint now;
  bool synced = false;
  std::map<ShardId, SeenLeasePtr> shards;
  // By identity. This replica is among them only while its watch keeps up with its renewals.
  std::map<std::string, SeenLeasePtr> replicas;
  std::vector<SeenLeasePtr> expired_replicas;
};

// Watches the Leases of all shards and replicas. Thread-safe.
class LeaseCache final : private cache::Listener {
 public:
  // Both must outlive it. `wakeup` is signalled by any change but a timely renewal.
  LeaseCache(const Cluster& cluster, base::Wakeup& wakeup);

  cache::SubscriptionStatus status() const { return subscription_.status(); }
  View Read();

 private:
  void OnChange(const cache::Change& change, const std::string& kind) override;
  void OnStatusChanged() override { wakeup_.Signal(); }
  void RestartExpiries(base::TimePoint now) REQUIRES(mutex_);

  const Cluster& cluster_;
  base::Wakeup& wakeup_;
  base::Mutex mutex_;
  std::map<ShardId, SeenLeasePtr> shards_ GUARDED_BY(mutex_);
  std::map<std::string, SeenLeasePtr> replicas_ GUARDED_BY(mutex_);  // By the Lease's name.
  cache::Subscription subscription_;
};

}  // namespace davit::shards

#pragma once

#include <map>
#include <memory>
#include <optional>

#include "host/reload/registry.h"
#include "host/shards/lease_cache.h"
#include "host/shards/main_lease.h"
#include "host/shards/missed_deletes.h"
#include "host/shards/own_lease.h"

namespace davit::shards {

// The shards whose Leases this replica holds, and their terms.
//
// Contract:  a term begins only if the main Lease, read after the shard's Lease was written, still
//            has that shard. The leader does the opposite: it withdraws a plugin's shards, and then
//            lists their Leases. So at least one of the two sees what the other has done.
// Threading: not synchronized.
class ShardHolder {
 public:
  // All must outlive it. Terms follow `main`, and are given to `registry`.
  ShardHolder(const Cluster& cluster, const Reading& main, reload::Registry& registry,
              observe::MetricSet& metrics)
      : cluster_(cluster), main_(main), registry_(registry), metrics_(metrics) {}
  ShardHolder(const ShardHolder&) = delete;
  ShardHolder& operator=(const ShardHolder&) = delete;
  ~ShardHolder();

  // `seen` is null if the shard has no Lease yet.
  void Claim(const ShardId& shard, const SeenLease* seen, Round& round);
  // Those that are due, and those that `view` shows as deleted or taken.
  void Renew(const View& view, Round& round);
  // Begins, extends and ends terms, and tells the plugins.
  void FollowTerms();
  void Drain(const ShardId& shard);
  // Drains those that the main Lease no longer has, and those that are not `runnable`.
  void DrainUnwanted(const Layout& runnable);
  // A reconcile that holds up a drain for longer loses its right to write.
  void SetLongestDrain(base::Duration longest) { longest_drain_ = longest; }
  // Call after FollowTerms.
  void ReleaseDrained(MissedDeletes& deletes, Round& round);

  bool empty() const { return held_.empty(); }
  bool Holds(const ShardId& shard) const { return held_.contains(shard); }
  // Holds it, and is not draining it.
  bool Keeps(const ShardId& shard) const;
  bool IsDraining() const;
  // Whether a term could begin once the main Lease is read again.
  bool AwaitsReading() const;
  // Also those that are draining.
  reload::ShardTerms terms() const { return TermsIf(/*with_draining=*/true); }

 private:
  struct Held {
    OwnLease lease;
    size_t count = 0;         // Of its plugin's shards.
    base::TimePoint sent;     // Of the last successful write.
    base::TimePoint replied;  // The same.
    base::TimePoint limit = base::TimePoint::min();
    std::shared_ptr<election::Term> term;
    std::optional<base::TimePoint> drain_until;
    base::TimePoint release_after = base::TimePoint::min();
  };

  base::Status Write(Held& held, Round& round);
  // True if the Lease is no longer this replica's.
  bool Release(const ShardId& shard, Held& held, MissedDeletes& deletes, Round& round);
  void FollowTerm(const ShardId& shard, Held& held);
  void CutTermShort(const ShardId& shard, Held& held, std::string_view cause);
  reload::ShardTerms TermsIf(bool with_draining) const;

  const Cluster& cluster_;
  const Reading& main_;
  reload::Registry& registry_;
  observe::MetricSet& metrics_;
  base::Duration longest_drain_{};
  std::map<ShardId, Held> held_;
};

}  // namespace davit::shards

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/shards/balance.h"
#include "host/shards/shard_holder.h"

namespace davit::shards {

// Makes this replica's part of the moves that Balance asks for.
//
// A replica knows only the deletes that it has watched, and no resync can repeat one. So a shard
// does not go to a newcomer while this replica has an earlier delete to reconcile in it.
//
// Threading: not synchronized.
class Rebalancer {
 public:
  // Replicas with such deletes get this long to choose first among new and expired shards.
  static constexpr std::chrono::milliseconds kHeadStart{500};

  // All must outlive it.
  Rebalancer(const Cluster& cluster, const reload::Registry& registry, ShardHolder& holder)
      : cluster_(cluster), registry_(registry), holder_(holder) {}

  // Drains what it has too much of, and returns the shards to claim.
  std::vector<ShardId> Plan(const Layout& layout, const View& view);
  // The plugins of which it keeps too many shards because of deletes.
  const std::set<std::string>& held_back() const { return held_back_; }

 private:
  void Update(const Layout& layout, const View& view);
  void DrainSurplus(const std::string& plugin, const View& view);
  bool ShouldClaim(const ShardId& shard, const View& view);
  // Those with deletes that a replica which is to get shards of `plugin` may have missed.
  base::ShardBits ShardsWithMissedDeletes(const std::string& plugin, const View& view);
  // How many more shards of `plugin` the replica holds than it should.
  std::ptrdiff_t Surplus(const std::string& plugin, const std::string& replica) const;

  const Cluster& cluster_;
  const reload::Registry& registry_;
  ShardHolder& holder_;
  // The last arguments and result of Balance.
  std::vector<Candidate> candidates_;
  Holders current_;
  Holders target_;
  std::map<std::string, base::TimePoint> published_at_;  // By plugin, as seen here.
  std::set<std::string> held_back_;
  // Within one Plan, since finding them reads whole queues.
  std::map<std::string, base::ShardBits> missed_deletes_;
};

}  // namespace davit::shards

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/shards/balance.h"
#include "host/shards/shard_holder.h"

namespace davit::shards {

// Makes this replica's part of the moves that Balance asks for. It departs from them only to keep
// or to take a shard with MissedDeletes.
//
// Threading: not synchronized.
class Rebalancer {
 public:
  // How long a shard that may have such deletes is left to the replicas that know of them.
  static constexpr std::chrono::milliseconds kHeadStart{500};

  // Both must outlive it.
  Rebalancer(const Cluster& cluster, ShardHolder& holder) : cluster_(cluster), holder_(holder) {}

  // Drains what it has too much of, and returns the shards to claim.
  std::vector<ShardId> Plan(const Layout& layout, const View& view, MissedDeletes& deletes);
  // The plugins of which it keeps too many shards because of deletes.
  const std::set<std::string>& held_back() const { return held_back_; }

 private:
  void Update(const Layout& layout, const View& view);
  void DrainSurplus(const std::string& plugin, MissedDeletes& deletes);
  bool ShouldClaim(const ShardId& shard, const View& view, MissedDeletes& deletes) const;

  const Cluster& cluster_;
  ShardHolder& holder_;
  // The last arguments and result of Balance.
  std::vector<Candidate> candidates_;
  Holders current_;
  Holders target_;
  std::map<std::string, base::TimePoint> published_at_;  // By plugin, as seen here.
  std::set<std::string> held_back_;
};

}  // namespace davit::shards

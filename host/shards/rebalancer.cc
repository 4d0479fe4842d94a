#include "host/shards/rebalancer.h"

#include <algorithm>

namespace davit::shards {

std::vector<ShardId> Rebalancer::Plan(const Layout& layout, const View& view,
                                      MissedDeletes& deletes) {
  Update(layout, view);
  held_back_.clear();
  std::vector<ShardId> claims;
  for (const auto& [plugin, holders] : target_) {
    DrainSurplus(plugin, deletes);
    for (ShardId shard{plugin}; shard.index < holders.size(); ++shard.index) {
      if (ShouldClaim(shard, view, deletes)) claims.push_back(shard);
    }
  }
  return claims;
}

void Rebalancer::Update(const Layout& layout, const View& view) {
  std::vector<Candidate> candidates;
  candidates.reserve(view.replicas.size());
  for (const auto& [identity, seen] : view.replicas)
    candidates.push_back({identity, seen->runnable});
  Holders current;
  for (const auto& [plugin, count] : layout) {
    for (ShardId shard{plugin}; shard.index < count; ++shard.index) {
      // Its own moves count before the watch shows them.
      std::string holder = view.HolderOf(shard);
      if (holder == cluster_.identity) holder.clear();
      current[plugin].push_back(holder_.Keeps(shard) ? cluster_.identity : holder);
    }
  }
  if (candidates == candidates_ && current == current_) return;
  for (const auto& [plugin, holders] : current) {
    if (current_[plugin].size() != holders.size()) published_at_[plugin] = view.now;
  }
  candidates_ = std::move(candidates);
  current_ = std::move(current);
  target_ = Balance(candidates_, current_);
}

void Rebalancer::DrainSurplus(const std::string& plugin, MissedDeletes& deletes) {
  const std::vector<std::string>& holders = current_.at(plugin);
  std::ptrdiff_t surplus = std::ranges::count(holders, cluster_.identity) -
                           std::ranges::count(target_.at(plugin), cluster_.identity);
  // Shard 0 goes last, since it has the plugin's tasks.
  for (ShardId shard{plugin, holders.size()}; shard.index-- > 0 && surplus > 0;) {
    if (!holder_.Keeps(shard) || deletes.AreIn(shard, holders.size())) continue;
    holder_.Drain(shard);
    --surplus;
  }
  if (surplus > 0) held_back_.insert(plugin);
}

bool Rebalancer::ShouldClaim(const ShardId& shard, const View& view, MissedDeletes& deletes) const {
  if (holder_.Holds(shard)) return false;
  const SeenLease* const seen = view.Find(shard);
  // The reply to a claim was lost. The others count the shard as this replica's.
  if (seen != nullptr && seen->holder() == cluster_.identity && !seen->deleted) return true;
  if (seen != nullptr && seen->IsHeld(view.now)) return false;
  const std::vector<std::string>& targets = target_.at(shard.plugin);
  const bool is_target = targets[shard.index] == cluster_.identity;
  const bool is_new = seen == nullptr || seen->deleted;
  if (!is_new && seen->holder().empty() && !seen->has_missed_deletes) return is_target;

  const base::TimePoint free_since = is_new ? published_at_.at(shard.plugin) : seen->expiry;
  if (is_target && (view.replicas.size() == 1 || view.now >= free_since + kHeadStart)) return true;
  return CountOf(view.replicas.at(cluster_.identity)->runnable, shard.plugin) >= targets.size() &&
         deletes.AreIn(shard, targets.size());
}

}  // namespace davit::shards

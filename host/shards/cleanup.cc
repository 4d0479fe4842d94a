#include "host/shards/cleanup.h"

#include <algorithm>
#include <set>

#include "host/election/reservation.h"

namespace davit::shards {

using namespace std::chrono_literals;

std::optional<std::vector<election::Lease>> ListIfReleased(const Cluster& cluster,
                                                           const std::string& plugin,
                                                           const View& view, Round& round) {
  const std::string selector = cluster.SelectorOf(plugin) + "," + kPluginLabel;
  auto leases = round.Send([&](const auto& options) {
    return election::ListLeases(*cluster.api, cluster.settings.name_space, selector, options);
  });
  if (!leases) return std::nullopt;
  std::set<std::string> expired;  // Their versions.
  for (const auto& [shard, seen] : view.shards) {
    if (!seen->IsHeld(view.now)) expired.insert(seen->lease.resource_version());
  }
  const auto is_held = [&](const election::Lease& lease) {
    return !lease.record().holder.empty() && !expired.contains(lease.resource_version());
  };
  if (std::ranges::any_of(*leases, is_held)) return std::nullopt;
  return std::move(*leases);
}

void Cleanup::Run(const View& view, const MainLease& main, Round& round) {
  if (!publisher_.leading()) return;
  for (const auto& [plugin, since] : publisher_.Waiting()) {
    const auto is_held = [&view, name = plugin](const auto& entry) {
      return entry.first.plugin == name && entry.second->IsHeld(view.now);
    };
    if (std::ranges::any_of(view.shards, is_held)) continue;
    // A leader that may not list Leases waits until Reading::limit has ended every term.
    const bool outlasted =
        !view.synced && view.now >= since + election::kReservedDurations * main.longest_duration();
    if (outlasted || DeleteShardsIfReleased(plugin, view, round)) {
      publisher_.SetReleased(plugin, since);
    }
  }
  if (!view.replicas.contains(cluster_.identity)) return;
  for (const SeenLeasePtr& seen : view.expired_replicas) Delete(seen->lease, round);
}

bool Cleanup::DeleteShardsIfReleased(const std::string& plugin, const View& view, Round& round) {
  if (view.now < list_at_) return false;
  const auto leases = ListIfReleased(cluster_, plugin, view, round);
  if (!leases) {
    list_at_ = view.now + 1s;
    return false;
  }
  for (const election::Lease& lease : *leases) Delete(lease, round);
  return true;
}

void Cleanup::Delete(const election::Lease& lease, Round& round) const {
  // One that stays counts for nothing.
  static_cast<void>(round.Send(
      [&](const auto& options) { return cluster_.Client(lease.name()).Delete(lease, options); }));
}

}  // namespace davit::shards

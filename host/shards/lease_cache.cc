#include "host/shards/lease_cache.h"

#include "host/base/text.h"

namespace davit::shards {
namespace {

cache::WatchKey WatchOf(const Cluster& cluster) {
  return {election::kLeases, cluster.settings.name_space,
          *kube::LabelSelector::Parse(cluster.SelectorOf())};
}

base::TimePoint ExpiryOf(const election::LeaseRecord& record, base::TimePoint seen) {
  return record.holder.empty() ? seen : seen + record.duration;
}

SeenLease See(const election::Lease& lease, const SeenLease* earlier, base::TimePoint now) {
  const bool renewed = earlier == nullptr || earlier->lease.record() != lease.record();
  election::Annotations annotations = lease.annotations();
  SeenLease seen{.lease = lease,
                 .expiry = renewed ? ExpiryOf(lease.record(), now) : earlier->expiry,
                 .has_missed_deletes = annotations[kMissedDeletesAnnotation] == "true",
                 .runnable = ParseLayout(annotations[kRunnableAnnotation]),
                 .obeyed_command = annotations[kObeyedAnnotation]};
  for (const auto& [plugin, most] : seen.runnable) {
    const bool known = earlier != nullptr && earlier->runnable.contains(plugin);
    seen.runnable_since[plugin] = known ? earlier->runnable_since.at(plugin) : now;
  }
  return seen;
}

}  // namespace

const SeenLease* View::Find(const ShardId& shard) const {
  const auto found = shards.find(shard);
  return found != shards.end() ? found->second.get() : nullptr;
}

std::string View::HolderOf(const ShardId& shard) const {
  const SeenLease* const seen = Find(shard);
  return seen != nullptr && seen->IsHeld(now) ? seen->holder() : "";
}

LeaseCache::LeaseCache(const Cluster& cluster, base::Wakeup& wakeup)
    : cluster_(cluster),
      wakeup_(wakeup),
      subscription_(cluster.informers.InformerFor(WatchOf(cluster)),
                    {"(shards)", {cache::FieldPath()}}, *this) {
  cluster.informers.Start(subscription_.key());
}

View LeaseCache::Read() {
  View view{.now = cluster_.clock.Now(), .synced = status().synced};
  const base::MutexLock lock(mutex_);
  std::erase_if(shards_, [&](const auto& entry) {
    return entry.second->deleted && !entry.second->IsHeld(view.now);
  });
  std::erase_if(replicas_, [](const auto& entry) { return entry.second->deleted; });
  view.shards = shards_;
  for (const auto& [name, seen] : replicas_) {
    if (seen->IsHeld(view.now)) {
      view.replicas[seen->holder()] = seen;
    } else {
      view.expired_replicas.push_back(seen);
    }
  }
  return view;
}

void LeaseCache::OnChange(const cache::Change& change, const std::string& /*kind*/) {
  std::string scratch;
  const json::JsonView object = change.object->Json(scratch);
  const auto lease = election::Lease::From(object);
  if (!lease) return;
  const std::string name = lease->name();
  const ShardId shard{object["metadata"]["labels"][kPluginLabel].String(),
                      base::ParseNumber<size_t>(name.substr(name.rfind('-') + 1)).value_or(0)};
  const bool of_replica = shard.plugin.empty();
  if (!of_replica && name != cluster_.ShardLeaseName(shard)) return;

  const base::TimePoint now = cluster_.clock.Now();
  const base::MutexLock lock(mutex_);
  SeenLeasePtr& place = of_replica ? replicas_[name] : shards_[shard];
  const SeenLeasePtr earlier = place;
  SeenLease seen = See(*lease, earlier.get(), now);
  seen.deleted = change.type == cache::ChangeType::kDelete;
  place = std::make_shared<SeenLease>(seen);

  const bool was_held = earlier && !earlier->deleted && earlier->IsHeld(now);
  if (!was_held && of_replica && seen.holder() == cluster_.identity) RestartExpiries(now);
  if (!was_held || seen.deleted || seen.holder() != earlier->holder() ||
      seen.runnable != earlier->runnable || seen.obeyed_command != earlier->obeyed_command) {
    wakeup_.Signal();
  }
}

// After an outage, the other replicas get their whole time again, so that no shard moves.
void LeaseCache::RestartExpiries(base::TimePoint now) {
  const auto restart = [&](SeenLeasePtr& place) {
    auto seen = std::make_shared<SeenLease>(*place);
    seen->expiry = ExpiryOf(seen->lease.record(), now);
    place = std::move(seen);
  };
  for (auto& [shard, place] : shards_) restart(place);
  for (auto& [name, place] : replicas_) restart(place);
}

}  // namespace davit::shards

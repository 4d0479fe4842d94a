#include "host/shards/missed_deletes.h"

#include <algorithm>

namespace davit::shards {

bool MissedDeletes::AreIn(const ShardId& shard, size_t count) {
  const auto [entry, is_new] = found_.try_emplace({shard.plugin, count});
  if (is_new) entry->second = Find(shard.plugin, count);
  return entry->second[shard.index];
}

base::ShardBits MissedDeletes::Find(const std::string& plugin, size_t count) const {
  base::TimePoint newest = base::TimePoint::min();
  for (const auto& [identity, seen] : view_.replicas) {
    const auto since = seen->runnable_since.find(plugin);
    if (identity == identity_ || since == seen->runnable_since.end()) continue;
    newest = std::max(newest, since->second);
  }
  if (newest == base::TimePoint::min()) return {};  // No other replica runs it.
  const auto entry = registry_.entries().extract(plugin);
  return entry ? entry.mapped().instance->ShardsWithDeletes(count, newest) : base::ShardBits();
}

}  // namespace davit::shards

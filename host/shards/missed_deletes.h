#pragma once

#include <map>
#include <string>
#include <utility>

#include "host/reload/registry.h"
#include "host/shards/lease_cache.h"

namespace davit::shards {

// A replica knows only the deletes that it has watched, and no resync can repeat one. This finds
// the shards in which this replica has a delete to reconcile that a newer replica has missed.
//
// Threading: not synchronized.
class MissedDeletes {
 public:
  // Both must outlive it. Make one for each step, since it remembers its answers.
  MissedDeletes(const reload::Registry& registry, const View& view, std::string identity)
      : registry_(registry), view_(view), identity_(std::move(identity)) {}

  // `count` is the number of the plugin's shards.
  bool AreIn(const ShardId& shard, size_t count);

 private:
  base::ShardBits Find(const std::string& plugin, size_t count) const;

  const reload::Registry& registry_;
  const View& view_;
  const std::string identity_;
  std::map<std::pair<std::string, size_t>, base::ShardBits> found_;
};

}  // namespace davit::shards

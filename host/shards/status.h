#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "host/base/shards.h"
#include "host/shards/replica.h"

namespace davit::shards {

struct PluginStatus {
  size_t count = 0;                  // As published or, until then, as configured.
  std::vector<std::string> holders;  // By shard; empty for one that nobody holds.
  base::ShardBits held;              // By this replica, with a running term.
  std::string message;               // What is unusual, for people.

  bool AllAreHeld() const { return std::ranges::count(holders, "") == 0; }
};

struct Status {
  std::map<std::string, PluginStatus> plugins;  // Those with shards.
  std::string problem;                          // Why no shard can be taken here.
};

Status StatusOf(const Layout& configured, const Layout& published, const Replica::Report& report);

}  // namespace davit::shards

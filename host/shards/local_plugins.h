// What this replica's plugins mean for shards.
#pragma once

#include <map>
#include <string>

#include "host/reload/registry.h"
#include "host/shards/layout.h"

namespace davit::shards {

// By the config in force. A plugin that cannot be loaded here counts, since others may run it.
Layout ConfiguredLayout(const reload::Registry& registry);

// Which plugins can run here. A reload or a brief failure changes nothing, and so moves no shard.
//
// Threading: not synchronized.
class RunnablePlugins {
 public:
  static constexpr std::chrono::seconds kLongestFailure{5};

  // See Candidate::runnable.
  Layout Update(const reload::Registry& registry, base::TimePoint now);

 private:
  std::map<std::string, base::TimePoint> last_working_;
};

}  // namespace davit::shards

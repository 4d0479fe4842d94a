#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "host/cache/informer.h"
#include "sdk/testkit/memory_cluster.h"
#include "sdk/testkit/rig_clock.h"

namespace davit::testing {

// The host's informers, filled by the caller in place of a reflector. Thread-safe.
class MemoryInformers final : public cache::InformerSource {
 public:
  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& key) override;

  // Whether some informer is new, or lacks fields.
  bool NeedList();
  // Lists for each of those.
  void Fill(const MemoryCluster& cluster);
  // Delivers `change` to each informer as its watch would show it.
  void Deliver(const ClusterChange& change);

 private:
  struct Entry {
    std::shared_ptr<cache::Informer> informer;
    bool knows_kind = false;
  };

  StillClock clock_;
  std::mutex mutex_;
  std::map<cache::WatchKey, Entry> informers_;
};

}  // namespace davit::testing

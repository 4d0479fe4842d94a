#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "host/cache/informer.h"
#include "sdk/testkit/memory_cluster.h"
#include "sdk/testkit/rig_clock.h"

namespace davit::testing {

// The host's informers, filled by the caller in place of a reflector. Thread-safe.
class MemoryInformers final : public cache::InformerSource {
 public:
  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& key) override;

  // Whether some informer is new, lacks fields, or was denied or allowed since.
  bool NeedList();
  // Lists for each of those.
  void Fill(const MemoryCluster& cluster);
  // Makes the informers of that resource and namespace fail as with a 403, or work again.
  void Deny(const std::string& resource, const std::string& name_space, bool denied);
  // Delivers `change` to each informer as its watch would show it.
  void Deliver(const ClusterChange& change);

 private:
  struct Entry {
    std::shared_ptr<cache::Informer> informer;
    bool knows_kind = false;
    bool denied = false;
  };

  bool IsDenied(const cache::WatchKey& key) const;
  bool IsOutOfDate(const Entry& entry) const;

  StillClock clock_;
  std::mutex mutex_;
  std::map<cache::WatchKey, Entry> informers_;
  std::set<std::pair<std::string, std::string>> denied_;
};

}  // namespace davit::testing

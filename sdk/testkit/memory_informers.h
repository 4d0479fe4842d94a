#pragma once

#include <map>
#include <memory>
#include <string>

#include "host/cache/informer.h"
#include "sdk/testkit/memory_cluster.h"

namespace davit::testing {

// The host's informers, filled by the caller in place of a reflector.
//
// Threading: not synchronized.
class MemoryInformers final : public cache::InformerSource {
 public:
  // `clock` must outlive it.
  explicit MemoryInformers(const base::Clock& clock) : clock_(clock) {}

  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& key) override;

  // Gives each informer its first list.
  void Fill(const MemoryCluster& cluster);
  // Delivers `change` to each informer as its watch would show it.
  void Deliver(const ClusterChange& change);

 private:
  struct Entry {
    std::shared_ptr<cache::Informer> informer;
    bool knows_kind = false;
  };

  const base::Clock& clock_;
  std::map<cache::WatchKey, Entry> informers_;
};

}  // namespace davit::testing

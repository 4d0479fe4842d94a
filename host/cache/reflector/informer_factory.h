#pragma once

#include <map>
#include <memory>
#include <vector>

#include "host/base/mutex.h"
#include "host/cache/informer.h"
#include "host/cache/reflector/reflector.h"
#include "host/kube/api.h"

namespace davit::cache {

// Creates one shared informer for each WatchKey, and runs its reflector on a thread. Thread-safe.
class InformerFactory final : public InformerSource {
 public:
  // `clock` and `table` must outlive the factory. With no table, it reads only JSON.
  InformerFactory(std::shared_ptr<kube::Api> api, const base::Clock& clock, WatchTiming timing,
                  const protobuf::Table* table = nullptr);
  ~InformerFactory() override;

  std::shared_ptr<Informer> InformerFor(const WatchKey& key) override;
  void Start(const WatchKey& key) override;

  // Starts new informers and the lists that new subscribers need, and stops unused informers. It is
  // separate from InformerFor so that subscribers that are added together share one list. Fails if
  // a thread cannot be started. Call it from one thread at a time, about once a second.
  base::Status Sync();
  std::vector<InformerStatus> statuses() const;

 private:
  class SharedInformer;

  // Free the result outside the lock, since that joins threads.
  std::vector<std::shared_ptr<SharedInformer>> TakeUnused() REQUIRES(mutex_);

  const std::shared_ptr<kube::Api> api_;
  const base::Clock& clock_;
  const WatchTiming timing_;
  const protobuf::Table* const table_;
  mutable base::Mutex mutex_;
  std::map<WatchKey, std::shared_ptr<SharedInformer>> informers_ GUARDED_BY(mutex_);
  bool started_ GUARDED_BY(mutex_) = false;  // Sync has started some.
};

}  // namespace davit::cache

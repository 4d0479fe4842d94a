#include "host/cache/reflector/informer_factory.h"

#include <system_error>
#include <thread>

#include "host/base/liveness.h"
#include "host/base/mutex.h"
#include "host/os/memory.h"
#include "host/os/thread.h"

namespace davit::cache {

// An informer with its reflector and threads.
class InformerFactory::SharedInformer {
 public:
  SharedInformer(const WatchKey& key, const InformerFactory& factory)
      : api_(factory.api_),
        clock_(factory.clock_),
        informer_(key, clock_),
        reflector_(informer_, *api_, clock_, factory.timing_, factory.table_) {}

  Informer& informer() { return informer_; }

  // Throws std::system_error if it cannot start a thread.
  void Sync(bool may_list_stale) {
    const base::MutexLock lock(threads_mutex_);
    const std::string& plural = informer_.key().resource.plural;
    if (!watcher_.joinable()) {
      if (may_list_stale) reflector_.AllowStaleList();
      watcher_ = os::StartThread("w/" + plural, [this](const auto& stop) { Run(stop); });
    }
    if (informer_.NeedsWiderList() == lister_.joinable()) return;
    if (lister_.joinable()) {
      lister_ = {};
      informer_.SetWiderListProblem("");
    } else {
      lister_ = os::StartThread("l/" + plural, [this](const auto& stop) { ListWider(stop); });
    }
  }

 private:
  void Run(const std::stop_token& stop) {
    const base::MonitoredLoop loop("the watch of " + informer_.key().resource.FullName());
    const std::stop_callback on_stop(stop, [this] { CancelStep(); });
    while (true) {
      const std::stop_token cancel = NewStep();
      if (stop.stop_requested()) return;
      clock_.SleepFor(reflector_.Step(cancel), cancel);
    }
  }

  void ListWider(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const base::Duration pause = reflector_.ListWider(stop);
      if (reflector_.has_wider_list()) CancelStep();
      clock_.SleepFor(pause, stop);
    }
  }

  std::stop_token NewStep() {
    const base::MutexLock lock(mutex_);
    step_ = {};
    return step_.get_token();
  }

  void CancelStep() {
    base::MutexLock lock(mutex_);
    std::stop_source step = step_;
    lock.unlock();
    step.request_stop();
  }

  const std::shared_ptr<kube::Api> api_;
  const base::Clock& clock_;
  Informer informer_;
  Reflector reflector_;
  base::Mutex mutex_;
  std::stop_source step_ GUARDED_BY(mutex_);
  base::Mutex threads_mutex_;
  std::jthread watcher_ GUARDED_BY(threads_mutex_);
  std::jthread lister_ GUARDED_BY(threads_mutex_);  // Only while a wider list is needed.
};

InformerFactory::InformerFactory(std::shared_ptr<kube::Api> api, const base::Clock& clock,
                                 WatchTiming timing, const protobuf::Table* table)
    : api_(std::move(api)), clock_(clock), timing_(timing), table_(table) {}

InformerFactory::~InformerFactory() = default;

std::shared_ptr<Informer> InformerFactory::InformerFor(const WatchKey& key) {
  const base::MutexLock lock(mutex_);
  std::shared_ptr<SharedInformer>& shared = informers_[key];
  if (!shared) shared = std::make_shared<SharedInformer>(key, *this);
  return {shared, &shared->informer()};
}

void InformerFactory::Start(const WatchKey& key) {
  base::MutexLock lock(mutex_);
  const std::shared_ptr<SharedInformer> shared = informers_.at(key);
  // Otherwise a plugin that keeps replacing a watch would pile up threads until the next Sync.
  auto unused = TakeUnused();
  lock.unlock();
  unused.clear();
  try {
    shared->Sync(/*may_list_stale=*/false);
  } catch (const std::system_error& error) {
    shared->informer().log().Warn("cannot start a watch yet", {{"error", error.what()}});
  }
}

base::Status InformerFactory::Sync() {
  std::vector<std::shared_ptr<SharedInformer>> used;
  std::map<std::string, int> informers_of_resource;
  base::MutexLock lock(mutex_);
  auto unused = TakeUnused();
  for (const auto& [key, shared] : informers_) {
    used.push_back(shared);
    ++informers_of_resource[key.resource.FullName()];
  }
  const bool first = !std::exchange(started_, true);
  lock.unlock();

  if (!unused.empty()) {
    unused.clear();
    os::ReturnFreeMemory();
  }
  try {
    for (const auto& shared : used) {
      // A stale list is safe only for a resource's sole informer at startup. In any other case a
      // plugin may already have seen a newer state, through another watch or a request.
      const std::string resource = shared->informer().key().resource.FullName();
      shared->Sync(/*may_list_stale=*/first && informers_of_resource[resource] == 1);
    }
  } catch (const std::system_error& error) {
    return base::Failed(error.what());
  }
  return base::Ok{};
}

std::vector<std::shared_ptr<InformerFactory::SharedInformer>> InformerFactory::TakeUnused() {
  std::vector<std::shared_ptr<SharedInformer>> unused;
  std::erase_if(informers_, [&](const auto& entry) {
    if (entry.second.use_count() > 1) return false;
    unused.push_back(entry.second);
    return true;
  });
  return unused;
}

std::vector<InformerStatus> InformerFactory::statuses() const {
  const base::MutexLock lock(mutex_);
  std::vector<InformerStatus> statuses;
  statuses.reserve(informers_.size());
  for (const auto& [key, shared] : informers_) statuses.push_back(shared->informer().status());
  return statuses;
}

}  // namespace davit::cache

#include "host/cache/informer_factory.h"

#include "host/base/memory.h"
#include "host/base/thread.h"

namespace davit::cache {

// An informer with the thread that feeds it.
class InformerFactory::Fed {
 public:
  Fed(const WatchKey& key, const InformerFactory& factory)
      : api_(factory.api_),
        clock_(factory.clock_),
        informer_(key, clock_, [this] { Interrupt(); }),
        reflector_(informer_, *api_, clock_, factory.timing_) {}

  Informer& informer() { return informer_; }

  void Start() {
    if (thread_.joinable()) return;
    thread_ = base::StartThread("w/" + informer_.key().resource.plural,
                                [this](const std::stop_token& stop) { Run(stop); });
  }

  void RequestStop() { thread_.request_stop(); }

 private:
  void Run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { Interrupt(); });
    while (true) {
      const std::stop_token cancel = Rearm();
      if (stop.stop_requested()) return;
      clock_.SleepFor(reflector_.Step(cancel), stop);
    }
  }

  std::stop_token Rearm() {
    const std::lock_guard lock(mutex_);
    if (step_.stop_requested()) step_ = {};
    return step_.get_token();
  }

  void Interrupt() {
    const std::lock_guard lock(mutex_);
    step_.request_stop();
  }

  const std::shared_ptr<kube::Api> api_;
  const base::Clock& clock_;
  Informer informer_;
  Reflector reflector_;
  std::mutex mutex_;
  std::stop_source step_;
  std::jthread thread_;
};

InformerFactory::InformerFactory(std::shared_ptr<kube::Api> api, const base::Clock& clock,
                                 WatchTiming timing)
    : api_(std::move(api)), clock_(clock), timing_(timing) {}

InformerFactory::~InformerFactory() {
  for (const auto& [key, fed] : informers_) fed->RequestStop();
}

std::shared_ptr<Informer> InformerFactory::InformerFor(const WatchKey& key) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Fed>& fed = informers_[key];
  if (!fed) fed = std::make_shared<Fed>(key, *this);
  return {fed, &fed->informer()};
}

void InformerFactory::Sync() {
  std::vector<std::shared_ptr<Fed>> unused;
  {
    const std::lock_guard lock(mutex_);
    for (auto at = informers_.begin(); at != informers_.end();) {
      if (at->second.use_count() > 1) {
        (at++)->second->Start();
      } else {
        unused.push_back(std::move(informers_.extract(at++).mapped()));
      }
    }
  }
  if (unused.empty()) return;
  unused.clear();
  base::ReturnFreeMemory();
}

std::vector<InformerStatus> InformerFactory::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<InformerStatus> statuses;
  statuses.reserve(informers_.size());
  for (const auto& [key, fed] : informers_) statuses.push_back(fed->informer().status());
  return statuses;
}

}  // namespace davit::cache

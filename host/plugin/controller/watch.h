#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/cache/informer.h"
#include "host/cache/subscription.h"
#include "host/plugin/controller/controller.h"
#include "host/plugin/controller/notification_queue.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// One of a plugin's declared watches. It filters changes and turns them into keys and
// notifications, which takes no plugin code and so happens on the informer's thread. Thread-safe.
class Watch final : private cache::Listener {
 public:
  // Where changes go. All must outlive the watch.
  struct Sinks {
    const std::vector<std::shared_ptr<Controller>>& controllers;
    NotificationQueue& notifications;
    base::Wakeup& wakeup;
    Telemetry& telemetry;
  };

  Watch(size_t position, WatchSpec spec, Sinks sinks);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() override { Unsubscribe(); }

  const WatchSpec& spec() const { return spec_; }

  void Subscribe(cache::InformerSource& informers, bool successor);
  void Unsubscribe();
  // Null while it is not subscribed.
  std::shared_ptr<cache::Subscription> subscription() const;
  // Appends the object as the plugin sees it. `stored` is its JSON.
  void Render(const cache::Object& object, json::JsonView stored, std::string_view kind,
              std::string& out) const;
  std::string Render(const cache::Object& object, std::string_view kind) const;
  // An upper bound on what Render appends.
  size_t MaxRenderedBytes(const cache::Object& object, std::string_view kind) const;

 private:
  void OnChange(const cache::Change& change, const std::string& kind) override;
  void OnStatusChanged() override { sinks_.wakeup.Signal(); }
  bool Predicate(const cache::Change& change) const;
  void EnqueueRequests(const TriggerSpec& trigger, const cache::Change& change,
                       const std::string& kind);

  const size_t position_;
  const WatchSpec spec_;
  const Sinks sinks_;
  const cache::Projection projection_;
  const std::string head_;  // The start of each rendered object, up to its kind.
  const bool partial_;
  mutable base::Mutex mutex_;
  std::shared_ptr<cache::Subscription> subscription_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

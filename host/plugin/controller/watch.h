#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/plugin/controller/controller.h"
#include "host/plugin/controller/notification_queue.h"
#include "host/plugin/controller/subscriptions.h"

namespace davit::plugin {

// One of a plugin's watches. It filters changes and turns them into keys and
// notifications, which takes no plugin code and so happens on the informer's thread. Thread-safe.
class Watch final : private cache::Listener {
 public:
  // Where changes go. All must outlive the watch, or last until Suspend.
  struct Sinks {
    const std::vector<std::shared_ptr<Controller>>& controllers;
    NotificationQueue& notifications;
    base::Wakeup& wakeup;
    Telemetry& telemetry;
  };

  // `id` is its position in the manifest, or the number that DAVIT_OP_ADD_WATCH gave it.
  Watch(size_t id, WatchSpec spec, Sinks sinks);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() override { Unsubscribe(); }

  size_t id() const { return id_; }
  const WatchSpec& spec() const { return spec_; }

  void Subscribe(cache::InformerSource& informers, const std::string& plugin, bool successor);
  void Unsubscribe();
  // Empty while it is not subscribed.
  std::shared_ptr<const Subscriptions> subscriptions() const;
  // The one that holds the objects of `name_space`, or null.
  std::shared_ptr<cache::Subscription> subscription(std::string_view name_space = {}) const;

  // Delivers a copy of `model`, an add or a resync, for each cached object.
  void Replay(const cache::Change& model) const;

  // Where the plugin does not wait for an informer, a reconcile could not yet read what its initial
  // adds queue. So this queues the keys of each informer that has synced since the last call.
  void QueueNewlySynced();

  // Stops using its sinks, and collects deletes for ForwardDeletesTo.
  void Suspend();
  // Adds the deletes that still wait for its handler to the collected ones.
  void CollectPendingDeletes(const NotificationQueue& notifications);
  // Gives `successor` the collected deletes, and all later ones. False if none was collected.
  bool ForwardDeletesTo(std::shared_ptr<Watch> successor);
  // Forgets the collected deletes. Returns their number, with those that did not fit, if a handler
  // or a tombstone would have got them.
  size_t DropDeletes();

  std::string kind() const;  // Empty before the first list.
  // Appends the object as the plugin sees it. `stored` is its JSON.
  void Render(const cache::Object& object, json::JsonView stored, std::string_view kind,
              std::string& out) const;
  std::string Render(const cache::Object& object, std::string_view kind) const;
  // An upper bound on what Render appends.
  size_t MaxRenderedBytes(const cache::Object& object, std::string_view kind) const;

 private:
  void OnChange(const cache::Change& change, const std::string& kind) override;
  void OnStatusChanged() override;
  bool Predicate(const cache::Change& change) const;
  bool DefersInitialAdds() const { return !spec_.name.empty() || !spec_.namespaces.empty(); }
  void EnqueueRequests(const TriggerSpec& trigger, const SeenChange& seen, const std::string& kind,
                       const Sinks& sinks) const;

  const size_t id_;
  const WatchSpec spec_;
  const cache::Projection projection_;
  const std::string head_;  // The start of each rendered object, up to its kind.
  const bool partial_;
  std::vector<std::atomic<bool>> queued_;  // For each informer, by QueueNewlySynced.

  mutable base::Mutex mutex_;
  std::shared_ptr<const Subscriptions> subscriptions_ GUARDED_BY(mutex_);

  mutable base::Mutex sinks_mutex_;
  std::string kind_ GUARDED_BY(sinks_mutex_);
  std::optional<Sinks> sinks_ GUARDED_BY(sinks_mutex_);  // Empty once it is suspended.
  std::list<std::pair<cache::Change, std::string>> deletes_
      GUARDED_BY(sinks_mutex_);  // With their kinds.
  size_t excess_deletes_ GUARDED_BY(sinks_mutex_) = 0;
  std::shared_ptr<Watch> successor_ GUARDED_BY(sinks_mutex_);
};

}  // namespace davit::plugin

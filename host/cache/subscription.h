#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "host/cache/informer.h"
#include "host/cache/overlay.h"

namespace davit::cache {

// Called with the informer's update mutex held: be quick, and do not call any Subscription.
class Listener {
 public:
  virtual ~Listener() = default;
  // In order, after the store holds the change.
  virtual void OnChange(const Change& change, const std::string& kind) = 0;
  // Subscription::status may have changed.
  virtual void OnStatusChanged() = 0;
};

struct SubscriptionRequest {
  std::string subscriber;
  FieldSet fields;
  std::vector<IndexPaths> indexes;  // Among `fields`.
  // It replaces a subscriber that may be gone before this one's fields are listed, so it must
  // receive the deletes in between.
  bool successor = false;
};

struct SubscriptionStatus {
  bool filled = false;  // The store has had a list with its fields.
  bool synced = false;
  Problem problem;
};

// Whether a read shows the subscriber's own writes ahead of the watch.
enum class View { kOwnWrites, kStored };

// One subscriber's access to an informer. Its listener first gets an add for each cached object,
// possibly before the constructor returns. Thread-safe.
class Subscription {
 public:
  // `listener` must stay valid until Mute or the destructor returns.
  Subscription(std::shared_ptr<Informer> informer, SubscriptionRequest request, Listener& listener);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  const WatchKey& key() const { return informer_->key(); }
  // Does not take the store's locks.
  SubscriptionStatus status() const;
  std::string kind() const;

  ObjectPtr Get(std::string_view key, View view) const;
  // The store may be read once it is filled, and the subscriber's own view once it is synced.
  bool IsReadable(View view) const;
  std::vector<ObjectPtr> List(const Selection& selection, View view) const;
  IndexCounts Count(const IndexPaths& index, View view) const;

  // Sends the listener a copy of `model`, an add or a resync, for each cached object. Watch events
  // may be delivered in between.
  void Replay(const Change& model);
  // Stops calling the listener. Reads still work.
  void Mute();

  // Records the subscriber's own write. `object` is the server's whole reply.
  void RecordWrite(json::JsonView object, const ObjectMeta& meta);
  // `uid` and `version` may be empty.
  void RecordDelete(const std::string& key, const std::string& uid, const std::string& version);
  // Blocks until the store has reached `version`, `longest` has passed, or `cancel` is stopped.
  void AwaitVersion(const std::string& version, base::Duration longest,
                    const std::stop_token& cancel) const;
  // Does nothing unless both read the same informer.
  void InheritWrites(const Subscription& predecessor);

 private:
  friend class Informer;

  // These need the informer's `store_mutex_`.
  ObjectPtr Project(json::JsonView object, const ObjectMeta& meta) const;
  void Record(const std::string& key, Overlay::Write write);

  // These need its `update_mutex_`.
  void Notify(const Change& change);
  void NotifyStatusChanged() const;
  void SendNextInitialAdds();
  // Sends `model` for a few objects after the key `cursor`, and advances it. False at the end.
  bool SendChunk(Change model, std::string& cursor);

  const std::shared_ptr<Informer> informer_;
  const SubscriptionRequest request_;
  std::atomic<bool> filled_ = false;  // It has had all its initial adds.

  // Guarded by the informer's `update_mutex_`.
  Listener* listener_;
  bool subscribed_ = false;       // The store has its fields, and must keep them.
  std::string last_initial_add_;  // The last key that has had its initial add.

  Overlay overlay_;  // Guarded by its `store_mutex_`.
};

}  // namespace davit::cache

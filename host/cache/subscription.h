#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/informer.h"
#include "host/cache/overlay.h"

namespace davit::cache {

// Called with the informer locked: be quick, and do not call back into any subscription.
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
  std::vector<FieldPath> indexes;  // Among `fields`.
  // It takes over from a subscriber that may be gone before this one's fields are listed, and must
  // hear of the deletes in between.
  bool successor = false;
};

struct SubscriptionStatus {
  bool filled = false;  // The store has had a list with its fields.
  bool synced = false;
  Problem problem;
};

// Whether a read shows the subscriber's own writes ahead of the watch.
enum class View { kOwnWrites, kStored };

struct Selection {
  std::string name_space;            // Empty for all.
  const FieldPath* index = nullptr;  // One of the subscription's, to look `value` up in.
  std::string value;
};

struct Reading {
  ObjectPtr object;
  std::string kind;
};

struct Census {
  std::int64_t total = 0;
  ValueCounts counts;
};

// One reader's share of an informer. Its listener first gets an add for each cached object, maybe
// before the constructor returns. Thread-safe.
class Subscription {
 public:
  // `listener` must outlive the subscription, or Mute.
  Subscription(std::shared_ptr<Informer> informer, SubscriptionRequest request, Listener& listener);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  SubscriptionStatus status() const;
  std::string kind() const;

  ObjectPtr Get(std::string_view key, View view) const;
  // The store may be read once it is filled, and the subscriber's own view once it is synced.
  bool IsReadable(View view) const;
  // Get and kind at one moment. Nothing unless it is readable.
  std::optional<Reading> Read(std::string_view key, View view) const;
  std::vector<ObjectPtr> List(const Selection& selection, View view) const;
  Census Count(const FieldPath& index, View view) const;

  // Gives the listener `model`, an add or a resync, for each cached object.
  void Replay(const Change& model);
  // The listener hears nothing more. Reads go on working.
  void Mute();

  // The subscriber's write left this state, which is the server's whole reply.
  void RecordWrite(base::JsonView object, const Identity& identity);
  // `uid` and `version` may be empty.
  void RecordDelete(const std::string& key, const std::string& uid, const std::string& version);
  bool HasReached(std::string_view version) const;
  // Does nothing unless both read the same informer.
  void InheritWrites(const Subscription& predecessor);

 private:
  friend class Informer;

  bool Allows(View view) const;
  ObjectPtr Find(std::string_view key, View view) const;
  ObjectPtr Keep(base::JsonView object, const Identity& identity) const;
  void Record(const std::string& key, Overlay::Write write);
  std::vector<Overlay::Difference> Differences(View view) const;
  void Tell(const Change& change);
  void TellAll(Change model);
  void TellStatusChanged();

  const std::shared_ptr<Informer> informer_;
  const SubscriptionRequest request_;

  // Guarded by the informer's mutex.
  Listener* listener_;
  bool active_ = false;  // The store has its fields.
  Overlay overlay_;
};

}  // namespace davit::cache

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/base/clock.h"
#include "host/base/log.h"
#include "host/cache/projection.h"
#include "host/cache/store.h"
#include "host/cache/watch_key.h"
#include "host/kube/object_skimmer.h"

namespace davit::cache {

class Subscription;

// Why a cache is not being kept current.
struct Problem {
  std::string message;  // Empty if there is none.
  // The server refuses (403, 404), so its subscribers must not rely on what it holds. During a mere
  // outage they may.
  bool blocking = false;

  bool operator==(const Problem&) const = default;
};

struct InformerCounters {
  std::uint64_t lists = 0;
  std::uint64_t rewinds = 0;
  std::uint64_t skipped_objects = 0;
  std::uint64_t watch_starts = 0;
  std::uint64_t errors = 0;
  std::uint64_t stalls = 0;
};

struct InformerStatus {
  WatchKey key;
  size_t objects = 0;
  size_t bytes = 0;
  bool synced = false;
  std::string problem;
  std::vector<std::string> subscribers;
  std::optional<std::chrono::system_clock::time_point> last_contact;
  InformerCounters counters;
};

// A list on its way into the store, which readers see whole or not at all.
struct Listing {
  std::shared_ptr<const Projection> projection;
  std::uint64_t number = 0;
  bool same_fields = false;  // As the stored objects have.
  bool consistent = true;
  bool rewound = false;
  std::string kind;
  std::string version;
  std::vector<ObjectPtr> objects;
};

// One shared cache. A single feeder fills it through the functions here; its readers use
// Subscription. It has no thread and does no I/O. Thread-safe.
class Informer {
 public:
  // `on_widened` runs when a new subscriber needs fields that only a new list can bring.
  Informer(WatchKey key, const base::Clock& clock, std::function<void()> on_widened = {});

  const WatchKey& key() const { return key_; }
  const base::Logger& log() const { return log_; }
  InformerStatus status() const;

  bool NeedsList() const;
  Listing BeginList();
  // Adds one object, already projected, to `listing`. False if it has no name.
  bool AddToList(Listing& listing, std::string_view projected);
  // Keeps the last known state of an object that cannot be read.
  void SkipInList(Listing& listing, const kube::SkippedObject& object);
  void FinishList(Listing listing);

  // Events of the watch that follows a finished list. False if `object` has no name.
  bool Apply(bool deleted, base::JsonView object);
  // The same for an object that projection() has already cut.
  bool ApplyProjected(bool deleted, std::string_view projected);
  // For the feeder only: nobody else changes it, so it is read unlocked.
  const Projection& projection() const { return *stored_; }
  void Skip(bool deleted, const kube::SkippedObject& object);
  void Bookmark(const std::string& version);
  // Lets old entries of the overlays go. Call only when the watch has nothing more to deliver, or
  // nobody may read.
  void SweepWrites();
  // The resource version up to which the store is complete.
  std::string version() const;

  // Subscribers count as synced only from the first call that follows a list.
  void SetProblem(Problem problem);
  void NoteContact();
  void Count(std::uint64_t InformerCounters::* counter);

 private:
  friend class Subscription;

  void Attach(Subscription& subscription);
  void Detach(Subscription& subscription);
  void Activate(Subscription& subscription);
  FieldSet WantedFields() const;
  bool Usable() const { return watch_tried_ && !problem_.blocking; }
  void Remove(const ObjectPtr& last_known);
  void Publish(const Change& change);
  void LogChange(const Change& change) const;
  void ReportSkipped(const kube::SkippedObject& object);

  const WatchKey key_;
  const base::Clock& clock_;
  const std::function<void()> on_widened_;
  const base::Logger log_;

  // The feeder's alone.
  Packer packer_;

  mutable std::mutex mutex_;
  Store store_;
  std::string kind_;
  std::string version_;
  std::shared_ptr<const Projection> stored_;   // Null before the first list.
  std::shared_ptr<const Projection> listing_;  // Of a list that has begun and not finished.
  std::shared_ptr<const Projection> wanted_;   // All subscribers' fields.
  std::uint64_t lists_begun_ = 0;
  bool watch_tried_ = false;
  Problem problem_;
  std::optional<std::chrono::system_clock::time_point> last_contact_;
  InformerCounters counters_;
  std::vector<Subscription*> subscriptions_;
};

}  // namespace davit::cache

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/cache/projection.h"
#include "host/cache/store.h"
#include "host/cache/watch_key.h"
#include "host/observe/log.h"
#include "host/wire/object_skimmer.h"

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
  // `projected` is cut by `projection`. Null if it has no name.
  ObjectPtr NewObject(std::string_view projected);

  std::shared_ptr<const Projection> projection;
  std::uint64_t number = 0;
  bool same_fields = false;  // As the stored objects have.
  bool consistent = true;
  bool rewound = false;
  bool polled = false;  // No watch follows it, and its resource versions may mean nothing.
  std::string kind;
  std::string version;
  std::vector<ObjectPtr> objects;
  Packer packer;
};

// One shared cache. A reflector fills it through the functions here; its readers use Subscription.
// It has no thread and does no I/O.
//
// Threading: thread-safe, but only one thread at a time may call the functions that change the
//            store: FinishList, Apply, ApplyProjected, Skip and Bookmark.
class Informer {
 public:
  Informer(WatchKey key, const base::Clock& clock);

  const WatchKey& key() const { return key_; }
  const observe::Logger& log() const { return log_; }
  // Waits for no reader or writer of the store.
  InformerStatus status() const;

  // Whether it is filled, but a subscriber needs fields that only a new list can bring.
  bool NeedsWiderList() const;
  Listing BeginList();
  // Adds one object, already projected, to `listing`. False if it has no name.
  bool AddToList(Listing& listing, std::string_view projected) const;
  // Keeps the last known state of an object that cannot be read.
  void SkipInList(Listing& listing, const wire::SkippedObject& object);
  // False, with nothing changed, if a subscriber that came meanwhile reads fields that it lacks.
  bool FinishList(Listing listing);

  // Events of the watch that follows a finished list. False if `object` has no name.
  bool Apply(bool deleted, json::JsonView object);
  // The same for an object that projection() has already cut.
  bool ApplyProjected(bool deleted, std::string_view projected);
  // Only for the thread that changes the store.
  const Projection& projection() const { return *stored_; }
  void Skip(bool deleted, const wire::SkippedObject& object);
  void Bookmark(const std::string& version);
  // Lets old entries of the overlays go. Call only when the watch has nothing more to deliver, or
  // nobody may read.
  void ExpireWrites();

  // The resource version up to which the store is complete.
  std::string version() const;
  // That of its last list or event, which a bookmark does not move.
  std::string last_change_version() const;
  // Subscribers count as synced only from the first call that follows a list.
  void SetProblem(Problem problem);
  // Concerns only the subscribers that wait for more fields.
  void SetWiderListProblem(std::string message);
  void NoteContact();
  void Count(std::uint64_t InformerCounters::* counter);

 private:
  friend class Subscription;

  void Attach(Subscription& subscription);
  void Detach(Subscription& subscription);
  // Gives each new subscriber whose fields are stored an add for each object.
  void SendInitialAdds();
  bool usable() const;
  // Call after the version has moved, with no lock held.
  void WakeWaiters();

  void UpdateSubscribers() REQUIRES(update_mutex_);
  std::vector<Change> ReplaceStore(Listing listing) REQUIRES(update_mutex_);
  // Stores `state` or, if it is `deleted`, removes it.
  void Update(const ObjectPtr& state, bool deleted, const std::string& version)
      REQUIRES(update_mutex_);
  void Notify(const Change& change) REQUIRES(update_mutex_);
  void NotifyStatusChanged() REQUIRES(update_mutex_);

  void LogChange(const Change& change) const;
  void ReportSkipped(const wire::SkippedObject& object);

  const WatchKey key_;
  const base::Clock& clock_;
  const observe::Logger log_;
  Packer packer_;  // For the thread that changes the store.

  // Held while the store changes and its listeners are told, which keeps changes in order. Reads
  // do not take it, so no listener and no walk of the store delays one.
  mutable base::FairMutex update_mutex_;

  // Changing these needs both `update_mutex_` and this. Reading them needs either, which
  // GUARDED_BY cannot say.
  mutable base::Mutex store_mutex_;
  Store store_;
  std::string kind_;
  std::string version_;
  std::string last_change_version_ GUARDED_BY(store_mutex_);
  std::shared_ptr<const Projection> stored_;  // Null before the first list.
  std::shared_ptr<const Projection> wanted_;  // All subscribers' fields.
  std::vector<Subscription*> subscriptions_;

  // Those who wait for a version.
  std::list<std::pair<std::string, std::stop_source>> waiters_ GUARDED_BY(store_mutex_);
  std::atomic<std::uint64_t> lists_begun_ = 0;

  mutable base::Mutex status_mutex_;
  InformerStatus status_ GUARDED_BY(status_mutex_);  // Without its problem.
  Problem problem_ GUARDED_BY(status_mutex_);
  std::string wider_list_problem_ GUARDED_BY(status_mutex_);
};

// Where a plugin's watches come from.
class InformerSource {
 public:
  virtual ~InformerSource() = default;
  virtual std::shared_ptr<Informer> InformerFor(const WatchKey& key) = 0;
};

}  // namespace davit::cache

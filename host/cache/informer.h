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
  // The server rejects the requests (400, 403, 404), so subscribers must not rely on the cache.
  // During an outage they may.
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
  bool protobuf = false;
  std::string json_cause;  // Why it is read as JSON, although client.protobuf is on.
};

// A list that is being read. It replaces the store's content in one step.
struct Listing {
  // `projected` is the output of `projection`. Returns null if the object has no name.
  ObjectPtr NewObject(std::string_view projected);

  std::shared_ptr<const Projection> projection;
  std::uint64_t number = 0;
  bool same_fields = false;  // `projection` keeps the same fields as the store has.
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
  // Does not take the store's locks.
  InformerStatus status() const;

  // Whether the store is filled, but lacks fields that a subscriber needs.
  bool NeedsWiderList() const;
  Listing BeginList();
  // Adds one object, already projected, to `listing`. False if it has no name.
  bool AddToList(Listing& listing, std::string_view projected) const;
  // Keeps the last known state of an object that cannot be read.
  void SkipInList(Listing& listing, const wire::SkippedObject& object);
  // False, with nothing changed, if the list lacks fields of a subscriber that was added meanwhile.
  bool FinishList(Listing listing);

  // Events of the watch that follows a finished list. False if `object` has no name.
  bool Apply(bool deleted, json::JsonView object);
  // The same for an object that projection() has already been applied to.
  bool ApplyProjected(bool deleted, std::string_view projected);
  // Only for the thread that changes the store.
  const Projection& projection() const { return *stored_; }
  void Skip(bool deleted, const wire::SkippedObject& object);
  void Bookmark(const std::string& version);
  // Drops old writes from the subscribers' overlays. Call only when the watch has delivered
  // everything, or while reads are blocked.
  void ExpireWrites();

  // The resource version up to which the store is complete.
  std::string version() const;
  // The resource version of the last list or event. Bookmarks do not change it.
  std::string last_change_version() const;
  // Subscribers count as synced only from the first call that follows a list.
  void SetProblem(Problem problem);
  // Reported only to subscribers that wait for a list with more fields.
  void SetWiderListProblem(std::string message);
  void SetEncoding(bool protobuf, std::string json_cause);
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
  // Lists and watches for a new subscriber of that informer now, without waiting for others.
  virtual void Start(const WatchKey& /*key*/) {}
};

}  // namespace davit::cache

#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/cache/object.h"

namespace davit::plugin {

// One change for the handler of one watch.
struct Notification {
  size_t watch = 0;
  cache::Change change;
};

// Queues changes for one plugin's handlers, oldest first, so that a slow one blocks no informer.
//
// Contract:  a handler is given every state of every object, since it may map each to keys of its
//            own. Changes to one object are folded into one only past a limit. See TakeFolds.
// Threading: thread-safe, with one reader.
class NotificationQueue {
 public:
  struct Limits {
    size_t deletes = 100'000;
    // For the states that the cache has since replaced, which only this queue keeps in memory.
    size_t old_state_bytes = size_t{32} << 20U;
    // After this many failures on one state of an object, the handler gets the newest instead.
    int failures = 3;
  };

  // `clock` must outlive the queue.
  explicit NotificationQueue(const base::Clock& clock) : NotificationQueue(clock, {}) {}
  NotificationQueue(const base::Clock& clock, Limits limits) : clock_(clock), limits_(limits) {}

  // False if a delete is dropped because too many wait.
  bool Add(Notification notification);
  // The next one that is due. It stays in the queue until Done.
  std::optional<Notification> Get();
  // One that was not handled is given again after a backoff of at least `least_backoff`. Until then
  // it holds back later ones of its key, and no others.
  void Done(bool handled, base::Duration least_backoff = {});

  // The time until a failed one is due again.
  std::optional<base::Duration> NextRetry() const;
  // Whether one is due that has not failed.
  bool HasReady() const;
  // Whether adds from the initial list are still to be tried.
  bool HasInitial() const;
  // How many states no handler will see, since the last call.
  size_t TakeFolds();

  // All that are not handled yet, oldest first.
  std::vector<Notification> Pending() const;
  // For handlers that have seen nothing yet: puts `inherited` before all others, and makes the
  // changes to each object begin with one add. Not between Get and Done.
  void Restart(std::vector<Notification> inherited = {});

 private:
  using Key = std::pair<size_t, std::string>;  // The watch, and the object's key.
  struct Entry {
    std::uint64_t sequence = 0;
    cache::Change change;
    bool repeated = false;  // An add by Restart of a state that a handler has already accepted.
  };
  // A key is in `ready_`, in `retries_` or `taken_`, exactly while it has changes.
  struct Changes {
    std::list<Entry> entries;
    int failures = 0;
    bool add_pending = false;  // The last entries are an add, and updates of that object.
  };
  using ByKey = std::map<Key, Changes>;

  bool Append(Notification notification) REQUIRES(mutex_);
  bool Absorb(ByKey::iterator key, const cache::Change& change) REQUIRES(mutex_);
  void Fold(cache::Change& earlier, const cache::Change& later) REQUIRES(mutex_);
  void FoldFailed(Changes& changes) REQUIRES(mutex_);
  void Count(const cache::Change& change, int step) REQUIRES(mutex_);
  std::vector<Notification> Sorted() const REQUIRES(mutex_);

  const base::Clock& clock_;
  const Limits limits_;

  mutable base::Mutex mutex_;
  ByKey by_key_ GUARDED_BY(mutex_);
  std::map<std::uint64_t, ByKey::iterator> ready_
      GUARDED_BY(mutex_);  // By the sequence of the key's first change.
  std::multimap<base::TimePoint, ByKey::iterator> retries_ GUARDED_BY(mutex_);
  std::optional<ByKey::iterator> taken_ GUARDED_BY(mutex_);
  std::uint64_t sequence_ GUARDED_BY(mutex_) = 0;
  std::uint64_t last_initial_ GUARDED_BY(mutex_) = 0;
  size_t deletes_ GUARDED_BY(mutex_) = 0;
  size_t old_state_bytes_ GUARDED_BY(mutex_) = 0;
  size_t folds_ GUARDED_BY(mutex_) = 0;
};

}  // namespace davit::plugin

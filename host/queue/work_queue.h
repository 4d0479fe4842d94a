#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/base/clock.h"

namespace davit::queue {

// Keys from watch events have high priority; those from an initial list or a resync have low.
enum class Priority { kLow, kHigh };

// Why a key is queued. Of several reasons for one run, the last in this list is kept.
enum class Reason : std::uint8_t {
  kFirstList,
  kResync,
  kLeading,
  kRequeue,
  kInterrupted,
  kRetry,
  kPlugin,
  kEvent,
  kCommand,
};

struct Item {
  std::string key;
  Priority priority = Priority::kHigh;
  int failures = 0;  // In a row, before this run.
  base::Duration waited{};
  base::TimePoint taken;
  Reason reason = Reason::kEvent;
};

// What becomes of a key after a run. With none of these, it is finished.
struct Requeue {
  bool retry = false;                   // With backoff.
  std::optional<base::Duration> again;  // After this long; the failures are forgotten.
  base::Duration backoff{};             // The key does not run sooner, even if it is added again.
  Reason reason = Reason::kRequeue;     // Of `again`.
};

struct KeyPosition {
  bool queued = false;
  bool running = false;
  std::optional<base::TimePoint> due;  // When a delayed add queues it.
  int failures = 0;                    // In a row.
};

struct QueueStats {
  size_t low_depth = 0;
  size_t high_depth = 0;
  size_t running = 0;
  std::uint64_t adds = 0;
  std::uint64_t retries = 0;
  base::Duration unfinished_work{};
  base::Duration longest_running{};
};

struct Backoff {
  base::Duration first = std::chrono::milliseconds(5);
  base::Duration longest = std::chrono::seconds(1000);
};

// Doubles with each earlier failure.
base::Duration RetryDelay(int earlier_failures, Backoff backoff = {});

// Keys that wait for a worker. It has no thread of its own.
//
// A key waits once however often it is added, never runs twice at a time, and runs again if it was
// added while it ran. Of several delayed adds the earliest counts. Keys of one priority run in the
// order of their adds; high ones go first, but leave every kLowShare-th turn to a low one.
//
// Threading: not synchronized.
class WorkQueue {
 public:
  static constexpr int kLowShare = 4;
  static constexpr size_t kDefaultCapacity = 1'000'000;

  explicit WorkQueue(size_t capacity = kDefaultCapacity) : capacity_(capacity) {}

  void SetBackoff(Backoff backoff) { backoff_ = backoff; }
  // A key that `filter` rejects is parked: it waits, but is not taken and not counted in the depth.
  // The filter may come to reject more keys by itself. For it to accept more, set it again.
  void SetFilter(std::function<bool(const std::string&)> filter);
  // False also if there is no filter.
  bool PassesFilter(const std::string& key) const { return filter_ && filter_(key); }

  // False if the queue is full.
  bool Add(const std::string& key, Priority priority, base::TimePoint now,
           base::Duration delay = {}, Reason reason = Reason::kEvent);

  // Call after Add, if the key's object is gone, so that no resync could queue it again.
  void NoteDelete(const std::string& key, base::TimePoint now);
  // The keys with such a delete from before `time` that have not run to their end since.
  std::vector<std::string> DeletedBefore(base::TimePoint time) const;

  // Call Done exactly once for each item.
  std::optional<Item> TryTake(base::TimePoint now);
  void Done(const Item& item, const Requeue& requeue, base::TimePoint now);

  // When TryTake will next give a key, if no more are added. It may be in the past.
  std::optional<base::TimePoint> NextDue() const;

  void EndBackoffs(base::TimePoint now);
  // Frees the entries that only a backoff kept.
  void ForgetEndedBackoffs(base::TimePoint now);
  // Removes the waiting keys for which `unwanted(key, time of the last add)` is true, and returns
  // their number.
  size_t Drop(const std::function<bool(const std::string&, base::TimePoint)>& unwanted);

  // Nothing if the key neither waits nor runs.
  std::optional<KeyPosition> Find(const std::string& key) const;
  QueueStats stats(base::TimePoint now) const;
  // The keys that workers hold, with the time when each was taken, oldest first.
  std::vector<std::pair<std::string, base::TimePoint>> Running() const;

 private:
  struct State;
  using Entry = std::pair<const std::string, State>;
  using KeyList = std::list<Entry*>;
  using Timers = std::multimap<base::TimePoint, Entry*>;
  using Runs = std::list<std::pair<Entry*, base::TimePoint>>;

  // An entry exists while it is queued, running, has a timer or is in backoff. It is in one of
  // `lists_` or in `parked_` exactly while it is queued and not running.
  struct State {
    std::optional<Priority> queued;
    bool running = false;
    bool parked = false;
    Reason reason = Reason::kEvent;
    Reason timer_reason = Reason::kEvent;
    Priority timer_priority = Priority::kLow;
    int failures = 0;
    KeyList::iterator position;
    Runs::iterator run;
    std::optional<Timers::iterator> timer;
    base::TimePoint queued_at;
    base::TimePoint last_added;
    base::TimePoint not_before;
    base::TimePoint deleted = base::TimePoint::max();
  };

  KeyList& ListOf(Priority priority) { return lists_.at(static_cast<size_t>(priority)); }
  KeyList& ListOf(const State& state) {
    return state.parked ? parked_ : ListOf(state.queued.value_or(Priority::kLow));
  }
  void ParkRejectedFronts();
  void MarkQueued(Entry& entry, Priority priority, Reason reason, base::TimePoint now);
  void PushBack(Entry& entry);
  void Schedule(Entry& entry, Priority priority, Reason reason, base::TimePoint due);

  Backoff backoff_;
  std::array<KeyList, 2> lists_;
  KeyList parked_;
  std::function<bool(const std::string&)> filter_;
  Runs running_;
  std::uint64_t adds_ = 0;
  int high_in_a_row_ = 0;
  const size_t capacity_;
  std::unordered_map<std::string, State> entries_;
  Timers timers_;
  std::uint64_t retries_ = 0;
};

}  // namespace davit::queue

#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/controller/controller_status.h"
#include "host/plugin/controller/job.h"
#include "host/plugin/controller/pending_events.h"
#include "host/plugin/controller/reconcile_metrics.h"
#include "host/plugin/telemetry/telemetry.h"
#include "host/queue/hot_loop_limiter.h"

namespace davit::plugin {

// A change that is being mapped to keys. For one thread.
struct SeenChange {
  const kube::GroupVersionResource& resource;
  const cache::Change& change;
  mutable WatchEventPtr event;  // Made for the first key.
};

// The work of one of a plugin's controllers: its keys, retries, tombstones and metrics. It passes
// from one instance of the plugin to the next, so that none of them is lost. Thread-safe.
class Controller {
 public:
  static constexpr size_t kMaxTombstones = 100'000;
  static constexpr size_t kMaxKeyBytes = 1024;
  // The limit on failing keys, and on slowed keys, kept for status().
  static constexpr size_t kMaxRememberedKeys = 1000;
  // A key that has failed for this long is counted in davit_plugin_failing_keys.
  static constexpr std::chrono::minutes kLastingFailure{5};

  // `clock` must outlive the controller.
  Controller(std::string name, std::shared_ptr<Telemetry> telemetry, const base::Clock& clock);

  const std::string& name() const { return name_; }

  // False if the key is dropped: the queue is full, or it is no valid key.
  bool Enqueue(const std::string& key, queue::Priority priority, base::Duration delay = {},
               queue::Reason reason = queue::Reason::kPlugin);
  // For a change of a watched object, which the key itself may have written.
  bool EnqueueForChange(const std::string& key, const SeenChange& seen);
  void AddTombstone(Tombstone tombstone);
  // Queues those of that key now, or all if it is empty. False if there is none.
  bool RetryTombstones(const std::string& key);

  // Each job needs one call of Finish. Take waits for a job, or returns nothing after `stop`.
  std::optional<Job> Take(const std::stop_token& stop);
  std::optional<Job> TryTake();
  // It wakes no worker, since the caller goes on to take the next job itself.
  void Finish(const Job& job, const Outcome& outcome);
  // In place of Finish, for a job whose worker may never return.
  void GiveBack(const Job& job);
  void CountTimeout() { metrics_.timeouts.Increment(); }

  // When the next key is due, which may be in the past.
  std::optional<base::TimePoint> NextDue() const;

  // Only the keys and tombstones that pass are taken. See WorkQueue::SetFilter. It may be null.
  void SetFilter(std::function<bool(std::string_view key)> filter);
  // Of `count` shards, those with a key that a worker holds.
  base::ShardBits RunningShards(size_t count) const;
  // Those with a delete from before `time` that is not reconciled yet.
  base::ShardBits ShardsWithDeletes(size_t count, base::TimePoint time) const;

  // Call for a new instance, which may succeed on the keys that crashed its predecessor.
  void EndBackoffs();
  void SetBackoff(queue::Backoff backoff);
  // Drops keys and tombstones that have waited since before `time`. True if there were any.
  // Those that pass a filter stay. So does a tombstone that this replica has tried, since the
  // others may have dropped theirs.
  bool Forget(base::TimePoint time);
  // These drop work that the plugin's new manifest does not cover.
  void DropKeys(const std::function<bool(const std::string&)>& unwanted);
  void DropTombstones(const std::function<bool(const Tombstone&)>& unwanted);
  // Frees expired backoff and rate limiter entries. Call about once a minute.
  void Tidy();

  ControllerStatus status() const;
  // A tombstone of that key counts too.
  KeyStatus StatusOf(const std::string& key) const;
  void Collect(int workers, std::vector<std::shared_ptr<const observe::MetricSet>>& sets) const;

 private:
  struct TombstoneEntry {
    std::shared_ptr<const Tombstone> tombstone;
    bool tried = false;
  };

  bool Add(const std::string& key, queue::Priority priority, base::Duration delay,
           queue::Reason reason) REQUIRES(mutex_);
  KeyStatus StatusOfQueueKey(const std::string& key) const REQUIRES(mutex_);
  bool AddForChange(const std::string& key, const queue::HotLoopLimiter::Wake& wake)
      REQUIRES(mutex_);
  std::optional<Job> Begin() REQUIRES(mutex_);
  // Returns how long the key must not run.
  base::Duration LimitWrites(const std::string& key, const Outcome& outcome, base::TimePoint now)
      REQUIRES(mutex_);
  void NoteSlowed(const std::string& key, const std::string& object, std::string_view cause)
      REQUIRES(mutex_);
  void NoteResult(const Job& job, const Outcome& outcome, base::TimePoint now) REQUIRES(mutex_);
  void UnlockAndWakeWorker(std::unique_lock<std::mutex>& lock) REQUIRES(mutex_);

  void ReportDropped(const Tombstone& tombstone, std::string_view cause) const;

  const std::string name_;
  const std::shared_ptr<Telemetry> telemetry_;
  const base::Clock& clock_;
  const ReconcileMetrics metrics_;

  mutable base::Mutex mutex_;
  std::condition_variable work_added_;
  queue::WorkQueue queue_ GUARDED_BY(mutex_);
  PendingEvents events_ GUARDED_BY(mutex_);
  queue::HotLoopLimiter hot_loop_limiter_ GUARDED_BY(mutex_);
  queue::WriteRateLimiter write_limiter_ GUARDED_BY(mutex_);
  // These three are by the queue's key.
  std::unordered_map<std::string, TombstoneEntry> tombstones_ GUARDED_BY(mutex_);
  std::map<std::string, FailingKey> failing_ GUARDED_BY(mutex_);
  std::map<std::string, SlowedKey> slowed_ GUARDED_BY(mutex_);
  std::optional<FailingKey> last_error_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

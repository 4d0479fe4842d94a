#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/plugin/job.h"
#include "host/plugin/reconcile_tally.h"
#include "host/plugin/telemetry.h"
#include "host/queue/echo_damper.h"
#include "host/queue/work_queue.h"

namespace davit::plugin {

struct LastError {
  std::string key;
  std::string message;
  base::TimePoint time;
};

struct ControllerStatus {
  std::string name;
  queue::QueueStats queue;
  std::uint64_t reconciles = 0;
  std::uint64_t errors = 0;
  size_t tombstones = 0;
  std::optional<LastError> last_error;
  std::vector<queue::FailingKey> failing_keys;
};

// The work of one of a plugin's controllers: its keys, retries, tombstones and metrics. It passes
// from one instance of the plugin to the next, so that none of them is lost. Thread-safe.
class Controller {
 public:
  static constexpr size_t kMaxTombstones = 100'000;
  static constexpr size_t kMaxKeyBytes = 1024;

  // One thread's way to the jobs, until `stop`. Each job is owed one Finish or FinishAndTake.
  class Worker {
   public:
    // `controller` must outlive it.
    Worker(Controller& controller, const std::stop_token& stop);

    std::optional<Job> Take();
    // In one visit to the controller's lock, which is what busy workers compete for.
    std::optional<Job> FinishAndTake(const Job& job, const Outcome& outcome);

   private:
    std::optional<Job> Await(std::unique_lock<std::mutex>& lock, base::TimePoint now);

    Controller& controller_;
    const std::stop_token stop_;
    const std::stop_callback<std::function<void()>> on_stop_;
  };

  // `clock` must outlive the controller.
  Controller(std::string name, std::shared_ptr<Telemetry> telemetry, const base::Clock& clock);

  const std::string& name() const { return name_; }

  // False if the key is dropped: the queue is full, or it is no valid key.
  bool Enqueue(const std::string& key, queue::Priority priority, base::Duration delay = {});
  // For a change to the resource version `version`, which may be the key's own doing.
  bool EnqueueForChange(const std::string& key, std::string_view version);
  void Bury(std::string_view uid, Tombstone tombstone);

  // Each job is owed one Finish.
  std::optional<Job> TryTake();
  void Finish(const Job& job, const Outcome& outcome);
  void CountTimeout() { timeouts_.Increment(); }

  // A new instance may not crash on what its predecessor did.
  void EndRests();
  // Drops keys and tombstones that have waited since before `time`. True if there were any.
  // A tombstone that this host has tried stays: the others may have dropped theirs long ago.
  bool Forget(base::TimePoint time);
  // For work that the plugin's new manifest has no place for.
  void DropKeys(const std::function<bool(const std::string&)>& unwanted);
  void DropTombstones(const std::function<bool(const Tombstone&)>& unwanted);
  void Tidy();

  ControllerStatus status() const;
  void Collect(int workers, std::vector<std::shared_ptr<const base::MetricSet>>& sets) const;

 private:
  struct Grave {
    std::shared_ptr<const Tombstone> tombstone;
    bool tried = false;
  };

  // These need the lock.
  std::optional<Job> Begin(base::TimePoint now);
  void End(const Job& job, const Outcome& outcome, base::TimePoint now);
  bool Add(const std::string& key, queue::Priority priority, base::Duration delay,
           base::TimePoint now);
  bool Wake(const std::string& key, const queue::EchoDamper::Wake& wake, base::TimePoint now);

  void ReportDropped(const Tombstone& tombstone, std::string_view cause) const;

  const std::string name_;
  const std::shared_ptr<Telemetry> telemetry_;
  const base::Clock& clock_;
  const std::shared_ptr<base::MetricSet> metrics_;
  prometheus::Counter& timeouts_;
  prometheus::Counter& slowed_;

  mutable std::mutex mutex_;
  queue::WorkQueue queue_;
  queue::EchoDamper damper_;
  std::unordered_map<std::string, Grave> tombstones_;  // By queue key.
  std::optional<LastError> last_error_;
  ReconcileTally tally_;
};

}  // namespace davit::plugin

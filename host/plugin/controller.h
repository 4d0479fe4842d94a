#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/base/brief_mutex.h"
#include "host/cache/watch_key.h"
#include "host/plugin/telemetry.h"
#include "host/queue/echo_damper.h"
#include "host/queue/own_creates.h"
#include "host/queue/work_queue.h"

namespace davit::plugin {

// A deleted object, kept until a reconcile of it ends done.
struct Tombstone {
  kube::Resource resource;
  std::string key;
  std::string object;  // As the plugin reads it.
  bool rewound = false;
  base::TimePoint buried;
};

// One turn of a worker.
struct Job {
  queue::Item item;
  std::shared_ptr<const Tombstone> tombstone;  // Null for an ordinary key.
  base::TimePoint began;

  const std::string& key() const { return tombstone ? tombstone->key : item.key; }
};

struct Outcome {
  enum class Kind {
    kDone,
    kRequeue,
    kError,
    kTerminal,
    kInterrupted,  // Through no fault of the key's.
  };

  Kind kind = Kind::kDone;
  base::Duration requeue_after{};
  std::string message;
  bool panicked = false;
  bool crashed = false;
  std::vector<std::string> written_versions;
  std::vector<queue::Revision> created;  // Those whose add some trigger skips.
};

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

  // `clock` must outlive the controller.
  Controller(std::string name, std::shared_ptr<Telemetry> telemetry, const base::Clock& clock);

  const std::string& name() const { return name_; }

  // False if the key is dropped: the queue is full, or it is no valid key.
  bool Enqueue(const std::string& key, queue::Priority priority, base::Duration delay = {});
  // For a change to the resource version `version`, which may be the key's own doing.
  bool EnqueueForChange(const std::string& key, std::string_view version);
  // True if the caller must not queue the key for this add: a run of the key created that very
  // state, or one is running, whose end will tell.
  bool AbsorbAdd(const std::string& key, queue::Revision added);
  void Bury(std::string_view uid, Tombstone tombstone);

  // Each job is owed one Finish.
  std::optional<Job> Take(const std::stop_token& stop);
  std::optional<Job> TryTake();
  void Finish(const Job& job, const Outcome& outcome);
  void CountTimeout() { timeouts_.Increment(); }

  // A new instance may not crash on what its predecessor did.
  void EndRests() { queue_.EndRests(); }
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

  std::optional<Job> Begin(queue::Item item);
  bool Add(const std::string& key, queue::Priority priority, base::Duration delay);
  std::optional<queue::EchoDamper::Wake> EndRun(const std::string& key, const Outcome& outcome,
                                                base::TimePoint now);
  bool Wake(const std::string& key, const queue::EchoDamper::Wake& wake);
  void ReportDropped(const Tombstone& tombstone, std::string_view cause) const;
  void Measure(const Job& job, const Outcome& outcome, base::TimePoint now);

  const std::string name_;
  const std::shared_ptr<Telemetry> telemetry_;
  const base::Clock& clock_;
  queue::WorkQueue queue_;

  const std::shared_ptr<base::MetricSet> metrics_;
  prometheus::Counter& successes_;
  prometheus::Counter& requeues_;
  prometheus::Counter& failures_;
  prometheus::Counter& errors_;
  prometheus::Counter& terminal_errors_;
  prometheus::Counter& panics_;
  prometheus::Counter& timeouts_;
  prometheus::Counter& slowed_;
  prometheus::Histogram& reconcile_time_;
  prometheus::Histogram& queue_duration_;
  prometheus::Histogram& work_duration_;

  mutable base::BriefMutex mutex_;
  queue::EchoDamper damper_;
  queue::OwnCreates own_creates_;
  std::unordered_map<std::string, Grave> tombstones_;  // By queue key.
  std::optional<LastError> last_error_;
};

}  // namespace davit::plugin

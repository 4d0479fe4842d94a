#include "host/plugin/controller.h"

#include <algorithm>

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using base::LogLevel;
using queue::Priority;

// No plugin's key has a NUL, so a tombstone's can never be mistaken for one.
bool IsTombstoneKey(const std::string& key) { return key.starts_with('\0'); }

bool IsValidKey(const std::string& key) {
  return !key.empty() && key.size() <= Controller::kMaxKeyBytes &&
         key.find('\0') == std::string::npos;
}

// controller-runtime's buckets.
std::vector<double> ReconcileBuckets() {
  return {0.005, 0.01, 0.025, 0.05, 0.1,  0.15, 0.2,  0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6,
          0.7,   0.8,  0.9,   1,    1.25, 1.5,  1.75, 2,    2.5, 3,    3.5, 4,    4.5, 5,
          6,     7,    8,     9,    10,   15,   20,   25,   30,  40,   50,  60};
}

std::vector<double> QueueBuckets() {
  return {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10, 100, 1000};
}

prometheus::Counter& Reconciles(base::MetricSet& metrics, const char* result) {
  return metrics.Counter("controller_runtime_reconcile_total", "Reconciles that ended, by result.",
                         {{"result", result}});
}

// All keys that ran when a child crashed are suspects. The jitter parts the guilty from the rest.
base::Duration RestAfterCrash(int earlier_failures) {
  const base::Duration least = base::Duration(500ms) * (1U << std::min(earlier_failures, 5));
  return base::RandomBetween(least, 2 * least);
}

queue::Sequel SequelOf(const Job& job, const Outcome& outcome) {
  switch (outcome.kind) {
    case Outcome::Kind::kRequeue:
      return {.again = outcome.requeue_after};
    case Outcome::Kind::kInterrupted:
      return {.again = base::Duration()};
    case Outcome::Kind::kError:
      return {.retry = true,
              .rest = outcome.crashed ? RestAfterCrash(job.item.failures) : base::Duration()};
    case Outcome::Kind::kTerminal:
      return {.retry = job.tombstone != nullptr};  // No later change would bring it back.
    case Outcome::Kind::kDone:
      break;
  }
  return {};
}

}  // namespace

Controller::Controller(std::string name, std::shared_ptr<Telemetry> telemetry,
                       const base::Clock& clock)
    : name_(std::move(name)),
      telemetry_(std::move(telemetry)),
      clock_(clock),
      queue_(clock),
      metrics_(std::make_shared<base::MetricSet>(
          base::MetricLabels{{"plugin", telemetry_->name}, {"controller", name_}})),
      successes_(Reconciles(*metrics_, "success")),
      requeues_(Reconciles(*metrics_, "requeue_after")),
      failures_(Reconciles(*metrics_, "error")),
      errors_(metrics_->Counter("controller_runtime_reconcile_errors_total",
                                "Reconciles that failed.")),
      terminal_errors_(metrics_->Counter("controller_runtime_terminal_reconcile_errors_total",
                                         "Reconciles that failed and are not retried.")),
      panics_(metrics_->Counter("controller_runtime_reconcile_panics_total",
                                "Reconciles that ended in an exception.")),
      timeouts_(metrics_->Counter("controller_runtime_reconcile_timeouts_total",
                                  "Reconciles that overran reconcileTimeout.")),
      slowed_(metrics_->Counter("davit_plugin_slowed_reconciles_total",
                                "Reconciles delayed because a key keeps waking itself.")),
      reconcile_time_(metrics_->Histogram("controller_runtime_reconcile_time_seconds",
                                          "How long reconciles took.", ReconcileBuckets())),
      queue_duration_(metrics_->Histogram("workqueue_queue_duration_seconds",
                                          "How long keys waited for a worker.", QueueBuckets(),
                                          {{"name", name_}})),
      work_duration_(metrics_->Histogram("workqueue_work_duration_seconds",
                                         "How long workers held keys.", QueueBuckets(),
                                         {{"name", name_}})) {
  Reconciles(*metrics_, "requeue");  // Never counted here, but dashboards expect the series.
}

bool Controller::Enqueue(const std::string& key, Priority priority, base::Duration delay) {
  if (IsValidKey(key)) return Add(key, priority, delay);
  telemetry_->dropped_keys.Increment();
  return false;
}

bool Controller::EnqueueForChange(const std::string& key, std::string_view version) {
  std::unique_lock lock(mutex_);
  const auto wake = damper_.OnChange(key, version);
  lock.unlock();
  return !wake || Wake(key, *wake);
}

bool Controller::AbsorbAdd(const std::string& key, queue::Revision added) {
  const std::lock_guard lock(mutex_);
  return !own_creates_.OnAdd(key, std::move(added));
}

void Controller::Bury(std::string_view uid, Tombstone tombstone) {
  const std::string key = '\0' + std::string(uid) + tombstone.key;
  tombstone.buried = clock_.Now();
  const std::lock_guard lock(mutex_);
  if (tombstones_.contains(key)) return;
  if (tombstones_.size() < kMaxTombstones && queue_.Add(key, Priority::kHigh)) {
    tombstones_.emplace(key, Grave{std::make_shared<Tombstone>(std::move(tombstone))});
    return;
  }
  ReportDropped(tombstone, "too many wait");
}

void Controller::ReportDropped(const Tombstone& tombstone, std::string_view cause) const {
  telemetry_->dropped_tombstones.Increment();
  telemetry_->log.Write(LogLevel::kError, "dropped a tombstone",
                        {{"controller", name_}, {"key", tombstone.key}, {"cause", cause}});
}

std::optional<Job> Controller::Take(const std::stop_token& stop) {
  while (auto item = queue_.Take(stop)) {
    if (auto job = Begin(std::move(*item))) return job;
  }
  return std::nullopt;
}

std::optional<Job> Controller::TryTake() {
  while (auto item = queue_.TryTake()) {
    if (auto job = Begin(std::move(*item))) return job;
  }
  return std::nullopt;
}

std::optional<Job> Controller::Begin(queue::Item item) {
  Job job{.item = std::move(item), .began = clock_.Now()};
  const std::lock_guard lock(mutex_);
  if (!IsTombstoneKey(job.item.key)) {
    damper_.Begin(job.item.key);
    own_creates_.Begin(job.item.key);
  } else if (const auto found = tombstones_.find(job.item.key); found != tombstones_.end()) {
    job.tombstone = found->second.tombstone;
    found->second.tried = true;
  } else {
    queue_.Done(job.item, {});
    return std::nullopt;
  }
  return job;
}

void Controller::Finish(const Job& job, const Outcome& outcome) {
  const base::TimePoint now = clock_.Now();
  const queue::Sequel sequel = SequelOf(job, outcome);
  std::optional<queue::EchoDamper::Wake> wake;
  {
    const std::lock_guard lock(mutex_);
    // Under our lock, workers never meet at the histograms' own, which would put them to sleep.
    if (outcome.kind != Outcome::Kind::kInterrupted) Measure(job, outcome, now);
    if (!job.tombstone) {
      wake = EndRun(job.item.key, outcome, now);
    } else if (!sequel.retry && !sequel.again) {
      tombstones_.erase(job.item.key);
    }
    if (outcome.kind == Outcome::Kind::kError || outcome.kind == Outcome::Kind::kTerminal) {
      constexpr size_t kMaxMessageBytes = 1024;
      last_error_ = {job.key(), outcome.message.substr(0, kMaxMessageBytes), now};
    }
  }
  if (wake) Wake(job.item.key, *wake);
  queue_.Done(job.item, sequel);
}

bool Controller::Forget(base::TimePoint time) {
  const std::lock_guard lock(mutex_);
  std::erase_if(tombstones_, [&](const auto& entry) {
    return !entry.second.tried && entry.second.tombstone->buried < time;
  });
  return queue_.Drop([&](const std::string& key, base::TimePoint added) {
    return added < time && !tombstones_.contains(key);
  }) > 0;
}

void Controller::DropKeys(const std::function<bool(const std::string&)>& unwanted) {
  queue_.Drop([&](const std::string& key, base::TimePoint /*added*/) {
    return !IsTombstoneKey(key) && unwanted(key);
  });
}

void Controller::DropTombstones(const std::function<bool(const Tombstone&)>& unwanted) {
  const std::lock_guard lock(mutex_);
  std::erase_if(tombstones_, [&](const auto& entry) {
    if (!unwanted(*entry.second.tombstone)) return false;
    ReportDropped(*entry.second.tombstone, "the plugin no longer takes it");
    return true;
  });
}

void Controller::Tidy() {
  const std::lock_guard lock(mutex_);
  const base::TimePoint long_ago = clock_.Now() - 2min;
  damper_.ForgetIdleSince(long_ago);
  own_creates_.ForgetBefore(long_ago);
}

ControllerStatus Controller::status() const {
  constexpr size_t kShownKeys = 5;
  ControllerStatus status{.name = name_,
                          .queue = queue_.stats(),
                          .reconciles = static_cast<std::uint64_t>(
                              successes_.Value() + requeues_.Value() + failures_.Value()),
                          .errors = static_cast<std::uint64_t>(errors_.Value()),
                          .failing_keys = queue_.FailingKeys(kShownKeys)};
  const std::lock_guard lock(mutex_);
  status.tombstones = tombstones_.size();
  status.last_error = last_error_;
  for (queue::FailingKey& failing : status.failing_keys) {
    if (!IsTombstoneKey(failing.key)) continue;
    const auto found = tombstones_.find(failing.key);
    failing.key =
        (found == tombstones_.end() ? "" : found->second.tombstone->key + " ") + "(deleted)";
  }
  return status;
}

void Controller::Collect(int workers,
                         std::vector<std::shared_ptr<const base::MetricSet>>& sets) const {
  const auto now = std::make_shared<base::MetricSet>(
      base::MetricLabels{{"plugin", telemetry_->name}, {"controller", name_}});
  const auto gauge = [&](const char* name, const char* help, auto value,
                         const base::MetricLabels& labels = {}) {
    now->Gauge(name, help, labels).Set(static_cast<double>(value));
  };
  const queue::QueueStats stats = queue_.stats();
  const base::MetricLabels named = {{"name", name_}};
  gauge("controller_runtime_max_concurrent_reconciles", "Workers.", workers);
  gauge("controller_runtime_active_workers", "Workers that hold a key.", stats.running);
  for (const auto& [priority, depth] :
       {std::pair("0", stats.high_depth), {"-100", stats.low_depth}}) {
    gauge("workqueue_depth", "Keys that wait for a worker.", depth,
          {{"name", name_}, {"priority", priority}});
  }
  gauge("workqueue_unfinished_work_seconds", "The summed age of running reconciles.",
        base::Seconds(stats.unfinished_work), named);
  gauge("workqueue_longest_running_processor_seconds", "The age of the oldest running reconcile.",
        base::Seconds(stats.longest_running), named);
  now->Counter("workqueue_adds_total", "Keys queued.", named)
      .Increment(static_cast<double>(stats.adds));
  now->Counter("workqueue_retries_total", "Keys queued again after a failure.", named)
      .Increment(static_cast<double>(stats.retries));
  const std::lock_guard lock(mutex_);
  gauge("davit_plugin_tombstones", "Deleted objects that await a reconcile.", tombstones_.size());
  sets.insert(sets.end(), {metrics_, now});
}

bool Controller::Add(const std::string& key, Priority priority, base::Duration delay) {
  if (queue_.Add(key, priority, delay)) return true;
  telemetry_->dropped_keys.Increment();
  telemetry_->log.Write(LogLevel::kError, "the queue is full; dropped a key",
                        {{"controller", name_}, {"key", key}});
  return false;
}

// Says when the key must run again for changes that waited for this run's end.
std::optional<queue::EchoDamper::Wake> Controller::EndRun(const std::string& key,
                                                          const Outcome& outcome,
                                                          base::TimePoint now) {
  std::optional<queue::EchoDamper::Wake> for_add;
  for (const queue::Revision& added : own_creates_.Finish(key, outcome.created, now)) {
    if (const auto wake = damper_.OnChange(key, added.version)) for_add = wake;
  }
  const auto for_echo = damper_.Finish(key, outcome.written_versions, now);
  return for_add ? for_add : for_echo;
}

bool Controller::Wake(const std::string& key, const queue::EchoDamper::Wake& wake) {
  if (wake.delay > base::Duration::zero()) slowed_.Increment();
  if (wake.first_slowed) {
    telemetry_->log.Write(
        LogLevel::kWarn,
        "every reconcile of this key writes something that wakes it again; it is slowed",
        {{"controller", name_}, {"key", key}});
  }
  return Enqueue(key, Priority::kHigh, wake.delay);
}

void Controller::Measure(const Job& job, const Outcome& outcome, base::TimePoint now) {
  const double seconds = base::Seconds(now - job.began);
  queue_duration_.Observe(base::Seconds(job.item.waited));
  work_duration_.Observe(seconds);
  reconcile_time_.Observe(seconds);
  if (outcome.kind == Outcome::Kind::kDone) {
    successes_.Increment();
  } else if (outcome.kind == Outcome::Kind::kRequeue) {
    requeues_.Increment();
  } else {
    if (outcome.kind == Outcome::Kind::kTerminal) terminal_errors_.Increment();
    if (outcome.panicked) panics_.Increment();
    errors_.Increment();
    failures_.Increment();
  }
}

}  // namespace davit::plugin

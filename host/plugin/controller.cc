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

Controller::Worker::Worker(Controller& controller, const std::stop_token& stop)
    : controller_(controller), stop_(stop), on_stop_(stop, [&controller] {
        const base::Bell::Hold hold;
        const std::lock_guard lock(controller.mutex_);
        controller.queue_.WakeAll();
      }) {}

std::optional<Job> Controller::Worker::Take() {
  std::unique_lock<std::mutex> lock(controller_.mutex_);
  return Await(lock, controller_.clock_.Now());
}

std::optional<Job> Controller::Worker::FinishAndTake(const Job& job, const Outcome& outcome) {
  const base::Bell::Hold hold;
  std::unique_lock<std::mutex> lock(controller_.mutex_);
  const base::TimePoint now = controller_.clock_.Now();
  controller_.End(job, outcome, now);
  return Await(lock, now);
}

std::optional<Job> Controller::Worker::Await(std::unique_lock<std::mutex>& lock,
                                             base::TimePoint now) {
  for (; !stop_.stop_requested(); now = controller_.clock_.Now()) {
    if (auto job = controller_.Begin(now)) return job;
    controller_.queue_.Sleep(lock, now);
  }
  controller_.queue_.PassOn();
  return std::nullopt;
}

Controller::Controller(std::string name, std::shared_ptr<Telemetry> telemetry,
                       const base::Clock& clock)
    : name_(std::move(name)),
      telemetry_(std::move(telemetry)),
      clock_(clock),
      metrics_(std::make_shared<base::MetricSet>(
          base::MetricLabels{{"plugin", telemetry_->name}, {"controller", name_}})),
      timeouts_(metrics_->Counter("controller_runtime_reconcile_timeouts_total",
                                  "Reconciles that overran reconcileTimeout.")),
      slowed_(metrics_->Counter("davit_plugin_slowed_reconciles_total",
                                "Reconciles delayed because a key keeps waking itself.")) {}

bool Controller::Enqueue(const std::string& key, Priority priority, base::Duration delay) {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  return Add(key, priority, delay, clock_.Now());
}

bool Controller::EnqueueForChange(const std::string& key, std::string_view version) {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  const auto wake = damper_.OnChange(key, version);
  return !wake || Wake(key, *wake, clock_.Now());
}


void Controller::Bury(std::string_view uid, Tombstone tombstone) {
  const std::string key = '\0' + std::string(uid) + tombstone.key;
  tombstone.buried = clock_.Now();
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  if (tombstones_.contains(key)) return;
  if (tombstones_.size() < kMaxTombstones && queue_.Add(key, Priority::kHigh, clock_.Now())) {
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

std::optional<Job> Controller::TryTake() {
  const std::lock_guard lock(mutex_);
  return Begin(clock_.Now());
}

void Controller::Finish(const Job& job, const Outcome& outcome) {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  End(job, outcome, clock_.Now());
  queue_.PassOn();
}

void Controller::EndRests() {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  queue_.EndRests(clock_.Now());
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
  const std::lock_guard lock(mutex_);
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
}

ControllerStatus Controller::status() const {
  constexpr size_t kShownKeys = 5;
  const std::lock_guard lock(mutex_);
  ControllerStatus status{.name = name_,
                          .queue = queue_.stats(clock_.Now()),
                          .reconciles = tally_.reconciles(),
                          .errors = tally_.errors(),
                          .tombstones = tombstones_.size(),
                          .last_error = last_error_,
                          .failing_keys = queue_.FailingKeys(kShownKeys)};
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
  std::unique_lock lock(mutex_);
  const queue::QueueStats stats = queue_.stats(clock_.Now());
  const ReconcileTally tally = tally_;
  const size_t tombstones = tombstones_.size();
  lock.unlock();

  tally.Publish(name_, *now);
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
  gauge("davit_plugin_tombstones", "Deleted objects that await a reconcile.", tombstones);
  sets.insert(sets.end(), {metrics_, now});
}

std::optional<Job> Controller::Begin(base::TimePoint now) {
  while (std::optional<queue::Item> item = queue_.TryTake(now)) {
    if (!IsTombstoneKey(item->key)) {
      damper_.Begin(item->key);
      return Job{std::move(*item)};
    }
    if (const auto found = tombstones_.find(item->key); found != tombstones_.end()) {
      found->second.tried = true;
      return Job{std::move(*item), found->second.tombstone};
    }
    queue_.Done(*item, {}, now);
  }
  return std::nullopt;
}

void Controller::End(const Job& job, const Outcome& outcome, base::TimePoint now) {
  const queue::Sequel sequel = SequelOf(job, outcome);
  tally_.Note(job, outcome, now);
  if (!job.tombstone) {
    if (const auto wake = damper_.Finish(job.item.key, outcome.written_versions, now)) Wake(job.item.key, *wake, now);
  } else if (!sequel.retry && !sequel.again) {
    tombstones_.erase(job.item.key);
  }
  if (outcome.kind == Outcome::Kind::kError || outcome.kind == Outcome::Kind::kTerminal) {
    constexpr size_t kMaxMessageBytes = 1024;
    last_error_ = {job.key(), outcome.message.substr(0, kMaxMessageBytes), now};
  }
  queue_.Done(job.item, sequel, now);
}

bool Controller::Add(const std::string& key, Priority priority, base::Duration delay,
                     base::TimePoint now) {
  const bool valid = IsValidKey(key);
  if (valid && queue_.Add(key, priority, now, delay)) return true;
  telemetry_->dropped_keys.Increment();
  if (!valid) return false;
  telemetry_->log.Write(LogLevel::kError, "the queue is full; dropped a key",
                        {{"controller", name_}, {"key", key}});
  return false;
}


bool Controller::Wake(const std::string& key, const queue::EchoDamper::Wake& wake,
                      base::TimePoint now) {
  if (wake.delay > base::Duration::zero()) slowed_.Increment();
  if (wake.first_slowed) {
    telemetry_->log.Write(
        LogLevel::kWarn,
        "every reconcile of this key writes something that wakes it again; it is slowed",
        {{"controller", name_}, {"key", key}});
  }
  return Add(key, Priority::kHigh, wake.delay, now);
}

}  // namespace davit::plugin

#include "host/plugin/controller/controller.h"

#include <algorithm>
#include <tuple>

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using observe::LogLevel;
using queue::Priority;
using queue::Reason;

// A key counts as slowed for this long after its last delay, which is at most 30 s.
constexpr base::Duration kSlowedRetention = 1min;

// A plugin's keys hold no NUL, so they cannot collide with a tombstone's key.
bool IsTombstoneKey(const std::string& key) { return key.starts_with('\0'); }
std::string QueueKeyOf(const Tombstone& tombstone) {
  return '\0' + tombstone.uid + tombstone.watch_name + '\0' + tombstone.key;
}
std::string_view PlainKey(std::string_view key) { return key.substr(key.rfind('\0') + 1); }
std::string DisplayKey(const std::string& key) {
  return IsTombstoneKey(key) ? std::string(PlainKey(key)) + " (deleted)" : key;
}

bool IsValidKey(const std::string& key) {
  return !key.empty() && key.size() <= Controller::kMaxKeyBytes &&
         key.find('\0') == std::string::npos;
}

// Retry the keys that ran during a crash at different times, so that the one that causes it runs
// alone.
base::Duration CrashBackoff(int earlier_failures) {
  const base::Duration least = base::Duration(500ms) * (1U << std::min(earlier_failures, 5));
  return base::RandomBetween(least, 2 * least);
}

queue::Requeue RequeueOf(const Job& job, const Outcome& outcome) {
  switch (outcome.kind) {
    case Outcome::Kind::kRequeue:
      return {.again = outcome.requeue_after};
    case Outcome::Kind::kInterrupted:
      return {.again = base::Duration(), .reason = Reason::kInterrupted};
    case Outcome::Kind::kError:
      return {.retry = true,
              .backoff = outcome.crashed ? CrashBackoff(job.item.failures) : base::Duration()};
    case Outcome::Kind::kTerminal:
      return {.retry = job.tombstone != nullptr};  // No later event would queue it again.
    case Outcome::Kind::kDone:
    case Outcome::Kind::kSkipped:
      break;
  }
  return {};
}

Trigger TriggerOf(const Tombstone& tombstone, Reason reason) {
  const WatchEvent deleted{cache::ChangeType::kDelete, tombstone.resource.FullName(),
                           tombstone.key};
  return {reason, {std::make_shared<WatchEvent>(deleted)}};
}

template <typename Item>
void Truncate(std::vector<Item>& items) {
  items.resize(std::min(items.size(), ControllerStatus::kMaxListedKeys));
}

}  // namespace

Controller::Controller(std::string name, std::shared_ptr<Telemetry> telemetry,
                       const base::Clock& clock)
    : name_(std::move(name)),
      telemetry_(std::move(telemetry)),
      clock_(clock),
      metrics_(telemetry_->name, name_) {}

bool Controller::Enqueue(const std::string& key, Priority priority, base::Duration delay,
                         Reason reason) {
  base::MutexLock lock(mutex_);
  const bool added = Add(key, priority, delay, reason);
  UnlockAndWakeWorker(lock);
  return added;
}

bool Controller::EnqueueForChange(const std::string& key, const SeenChange& seen) {
  const cache::Change& change = seen.change;
  if (!change.shards.Contains(key)) return true;
  if (change.commanded) return Enqueue(key, Priority::kLow, {}, Reason::kCommand);
  if (change.IsRoutine()) {
    return Enqueue(key, Priority::kLow, {}, change.initial ? Reason::kFirstList : Reason::kResync);
  }
  const bool described = telemetry_->history.enabled();
  base::MutexLock lock(mutex_);
  if (described && !seen.event && events_.HasRoom(key)) {
    lock.unlock();
    seen.event = WatchEvent::Of(seen.resource, change);
    lock.lock();
  }
  const auto wake = hot_loop_limiter_.OnChange(key, change.object->version());
  const bool added = !wake || AddForChange(key, *wake);
  if (added && described) events_.Add(key, seen.event);
  if (change.type == cache::ChangeType::kDelete && key.ends_with(change.object->key())) {
    queue_.NoteDelete(key, clock_.Now());
  }
  UnlockAndWakeWorker(lock);
  return added;
}

void Controller::AddTombstone(Tombstone tombstone) {
  const std::string key = QueueKeyOf(tombstone);
  tombstone.added = clock_.Now();
  base::MutexLock lock(mutex_);
  const auto known = tombstones_.find(key);
  // An object can leave a selector, return and be deleted while its first tombstone is checked.
  if (known != tombstones_.end() && !known->second.tombstone->may_be_live) return;
  const bool fits = known != tombstones_.end() || tombstones_.size() < kMaxTombstones;
  if (!fits || !queue_.Add(key, Priority::kHigh, clock_.Now())) {
    ReportDropped(tombstone, "too many wait");
    return;
  }
  tombstones_[key].tombstone = std::make_shared<Tombstone>(std::move(tombstone));
  UnlockAndWakeWorker(lock);
}

bool Controller::RetryTombstones(const std::string& key) {
  bool found = false;
  base::MutexLock lock(mutex_);
  for (const auto& [queue_key, entry] : tombstones_) {
    if (!key.empty() && entry.tombstone->key != key) continue;
    found = queue_.Add(queue_key, Priority::kHigh, clock_.Now(), {}, Reason::kCommand);
  }
  UnlockAndWakeWorker(lock);
  return found;
}

std::optional<Job> Controller::Take(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] {
    const base::MutexLock lock(mutex_);
    work_added_.notify_all();
  });
  base::MutexLock lock(mutex_);
  std::optional<Job> job;
  while (!stop.stop_requested()) {
    job = Begin();
    if (job) break;
    const auto due = queue_.NextDue();
    work_added_.wait_for(lock, due ? std::min<base::Duration>(*due - clock_.Now(), 1h) : 1h);
  }
  // This worker may have been the only one that was waiting for the next key's time.
  UnlockAndWakeWorker(lock);
  return job;
}

std::optional<Job> Controller::TryTake() {
  const base::MutexLock lock(mutex_);
  return Begin();
}

void Controller::Finish(const Job& job, const Outcome& outcome) {
  const base::TimePoint now = clock_.Now();
  metrics_.Observe(job, outcome, now);
  const std::string& key = job.item.key;
  queue::Requeue requeue = RequeueOf(job, outcome);
  const base::MutexLock lock(mutex_);
  if (!job.tombstone) {
    requeue.backoff = std::max(requeue.backoff, LimitWrites(key, outcome, now));
  } else if (const auto entry = tombstones_.find(key); !requeue.retry && !requeue.again &&
                                                       entry != tombstones_.end() &&
                                                       entry->second.tombstone == job.tombstone) {
    tombstones_.erase(entry);
  }
  NoteResult(job, outcome, now);
  queue_.Done(job.item, requeue, now);
}

void Controller::GiveBack(const Job& job) {
  Finish(job, {.kind = Outcome::Kind::kInterrupted});
  work_added_.notify_one();
}

std::optional<base::TimePoint> Controller::NextDue() const {
  const base::MutexLock lock(mutex_);
  return queue_.NextDue();
}

void Controller::SetFilter(std::function<bool(std::string_view)> filter) {
  const base::MutexLock lock(mutex_);
  if (!filter) return queue_.SetFilter(nullptr);
  // Whether such a key still fails is for its new owner to say.
  std::erase_if(failing_, [&](const auto& entry) { return !filter(PlainKey(entry.first)); });
  queue_.SetFilter(
      [filter = std::move(filter)](const std::string& key) { return filter(PlainKey(key)); });
}

base::ShardBits Controller::RunningShards(size_t count) const {
  base::ShardBits shards;
  const base::MutexLock lock(mutex_);
  for (const auto& [key, since] : queue_.Running()) shards.set(base::ShardOf(PlainKey(key), count));
  return shards;
}

base::ShardBits Controller::ShardsWithDeletes(size_t count, base::TimePoint time) const {
  base::ShardBits shards;
  const base::MutexLock lock(mutex_);
  for (const std::string& key : queue_.DeletedBefore(time)) shards.set(base::ShardOf(key, count));
  for (const auto& [queue_key, entry] : tombstones_) {
    if (entry.tombstone->added < time) shards.set(base::ShardOf(entry.tombstone->key, count));
  }
  return shards;
}

void Controller::SetBackoff(queue::Backoff backoff) {
  const base::MutexLock lock(mutex_);
  queue_.SetBackoff(backoff);
}

void Controller::EndBackoffs() {
  base::MutexLock lock(mutex_);
  queue_.EndBackoffs(clock_.Now());
  UnlockAndWakeWorker(lock);
}

bool Controller::Forget(base::TimePoint time) {
  const base::MutexLock lock(mutex_);
  const auto is_stale = [&](const std::string& key, base::TimePoint added)
                            REQUIRES(mutex_) { return added < time && !queue_.PassesFilter(key); };
  std::erase_if(tombstones_, [&](const auto& entry) REQUIRES(mutex_) {
    return !entry.second.tried && is_stale(entry.first, entry.second.tombstone->added);
  });
  std::erase_if(failing_, [&](const auto& entry) REQUIRES(mutex_) {
    return is_stale(entry.first, entry.second.time);
  });
  const size_t dropped =
      queue_.Drop([&](const std::string& key, base::TimePoint added) REQUIRES(mutex_) {
        return is_stale(key, added) && !tombstones_.contains(key);
      });
  events_.DropIf([&](const std::string& key) REQUIRES(mutex_) { return !queue_.Find(key); });
  return dropped > 0;
}

void Controller::DropKeys(const std::function<bool(const std::string&)>& unwanted) {
  const auto drop = [&](const std::string& key) { return !IsTombstoneKey(key) && unwanted(key); };
  const base::MutexLock lock(mutex_);
  queue_.Drop([&](const std::string& key, base::TimePoint /*added*/) { return drop(key); });
  events_.DropIf(drop);
  std::erase_if(failing_, [&](const auto& entry) { return drop(entry.first); });
}

void Controller::DropTombstones(const std::function<bool(const Tombstone&)>& unwanted) {
  const base::MutexLock lock(mutex_);
  std::erase_if(tombstones_, [&](const auto& entry) REQUIRES(mutex_) {
    if (!unwanted(*entry.second.tombstone)) return false;
    ReportDropped(*entry.second.tombstone, "the plugin no longer takes it");
    failing_.erase(entry.first);
    return true;
  });
}

void Controller::Tidy() {
  const base::MutexLock lock(mutex_);
  const base::TimePoint now = clock_.Now();
  queue_.ForgetEndedBackoffs(now);
  hot_loop_limiter_.ForgetIdleSince(now - 2min);
  write_limiter_.ForgetIdleSince(now - 2 * queue::WriteRateLimiter::kRepeatedWriteInterval);
  std::erase_if(slowed_,
                [&](const auto& entry) { return entry.second.time < now - kSlowedRetention; });
}

ControllerStatus Controller::status() const {
  const auto count = [](const prometheus::Counter& counter) {
    return static_cast<std::uint64_t>(counter.Value());
  };
  const base::TimePoint now = clock_.Now();
  base::MutexLock lock(mutex_);
  ControllerStatus status{
      .name = name_,
      .queue = queue_.stats(now),
      .reconciles = count(metrics_.successes) + count(metrics_.requeues) + count(metrics_.errors),
      .errors = count(metrics_.errors),
      .tombstones = tombstones_.size(),
      .last_error = last_error_,
      .failing_key_count = failing_.size()};
  for (const auto& [key, failing] : failing_) status.failing_keys.push_back(failing);
  for (const auto& [key, slowed] : slowed_) {
    if (slowed.time >= now - kSlowedRetention) status.slowed_keys.push_back(slowed);
  }
  for (const auto& [key, since] : queue_.Running()) {
    status.running_keys.push_back({DisplayKey(key), since});
  }
  lock.unlock();
  std::ranges::stable_sort(status.failing_keys, std::greater(), [](const FailingKey& failing) {
    return std::tuple(failing.terminal, failing.failures);
  });
  Truncate(status.failing_keys);
  Truncate(status.slowed_keys);
  Truncate(status.running_keys);
  return status;
}

KeyStatus Controller::StatusOf(const std::string& key) const {
  const base::MutexLock lock(mutex_);
  KeyStatus status = StatusOfQueueKey(key);
  for (const auto& [queue_key, entry] : tombstones_) {
    if (entry.tombstone->key != key) continue;
    status = std::ranges::max(status, StatusOfQueueKey(queue_key), {}, &KeyStatus::state);
  }
  return status;
}

KeyStatus Controller::StatusOfQueueKey(const std::string& key) const {
  using State = KeyStatus::State;
  const queue::KeyPosition position = queue_.Find(key).value_or(queue::KeyPosition());
  if (position.running) return {State::kRunning};
  if (position.queued || (position.due && *position.due <= clock_.Now())) return {State::kQueued};
  const auto failing = failing_.find(key);
  if (failing != failing_.end() && failing->second.terminal) return {State::kFailed, position.due};
  if (position.due) {
    if (position.failures > 0) return {State::kBackingOff, position.due};
    const auto slowed = slowed_.find(key);
    const bool is_slowed =
        slowed != slowed_.end() && slowed->second.time >= clock_.Now() - kSlowedRetention;
    return {is_slowed ? State::kSlowed : State::kScheduled, position.due};
  }
  return {};
}

void Controller::Collect(int workers,
                         std::vector<std::shared_ptr<const observe::MetricSet>>& sets) const {
  base::MutexLock lock(mutex_);
  const queue::QueueStats stats = queue_.stats(clock_.Now());
  const size_t tombstones = tombstones_.size();
  const base::TimePoint long_ago = clock_.Now() - kLastingFailure;
  const size_t failing = std::ranges::count_if(failing_, [&](const auto& entry) {
    return !entry.second.terminal && entry.second.since <= long_ago;
  });
  lock.unlock();
  sets.insert(sets.end(), {metrics_.set, metrics_.Gauges(stats, workers, tombstones, failing)});
}

bool Controller::Add(const std::string& key, Priority priority, base::Duration delay,
                     Reason reason) {
  const bool valid = IsValidKey(key);
  if (valid && queue_.Add(key, priority, clock_.Now(), delay, reason)) return true;
  telemetry_->dropped_keys.Increment();
  telemetry_->log.Write(LogLevel::kError,
                        valid ? "the queue is full; dropped a key"
                              : "dropped a key that is empty, too long or holds a NUL",
                        {{"controller", name_}, {"key", key.substr(0, kMaxKeyBytes)}});
  return false;
}

bool Controller::AddForChange(const std::string& key, const queue::HotLoopLimiter::Wake& wake) {
  if (wake.delay > base::Duration::zero()) {
    NoteSlowed(key, wake.object,
               "every reconcile of this key writes something that wakes it again");
  }
  return Add(key, Priority::kHigh, wake.delay, Reason::kEvent);
}

std::optional<Job> Controller::Begin() {
  const base::TimePoint now = clock_.Now();
  while (std::optional<queue::Item> item = queue_.TryTake(now)) {
    if (!IsTombstoneKey(item->key)) {
      hot_loop_limiter_.Begin(item->key);
      Trigger trigger = events_.Take(item->key, item->reason);
      return Job{std::move(*item), nullptr, std::move(trigger)};
    }
    if (const auto found = tombstones_.find(item->key); found != tombstones_.end()) {
      found->second.tried = true;
      Trigger trigger = TriggerOf(*found->second.tombstone, item->reason);
      return Job{std::move(*item), found->second.tombstone, std::move(trigger)};
    }
    queue_.Done(*item, {}, now);
  }
  return std::nullopt;
}

base::Duration Controller::LimitWrites(const std::string& key, const Outcome& outcome,
                                       base::TimePoint now) {
  if (const auto wake = hot_loop_limiter_.Finish(key, outcome.writes, now))
    AddForChange(key, *wake);
  if (!outcome.limit_write_rate) return {};
  const auto limit = write_limiter_.Finish(key, outcome.writes, now);
  if (!limit) return {};
  NoteSlowed(key, limit->object,
             "this key writes one object again and again, perhaps against another controller");
  return limit->delay;
}

void Controller::NoteSlowed(const std::string& key, const std::string& object,
                            std::string_view cause) {
  metrics_.slowed.Increment();
  if (!slowed_.contains(key)) {
    if (slowed_.size() == kMaxRememberedKeys) return;
    telemetry_->log.Write(LogLevel::kWarn, std::string(cause) + "; it is slowed",
                          {{"controller", name_}, {"key", key}, {"object", object}});
  }
  slowed_[key] = {key, object, clock_.Now()};
}

void Controller::NoteResult(const Job& job, const Outcome& outcome, base::TimePoint now) {
  using Kind = Outcome::Kind;
  const std::string& key = job.item.key;
  if (outcome.kind == Kind::kInterrupted) return;
  if (!outcome.failed()) {
    failing_.erase(key);
    return;
  }
  const auto earlier = failing_.find(key);
  const bool continues = earlier != failing_.end() && !earlier->second.terminal;
  last_error_ = {job.key(),
                 outcome.message.substr(0, Outcome::kMaxKeptMessageBytes),
                 now,
                 job.item.failures + 1,
                 outcome.kind == Kind::kTerminal && !job.tombstone,
                 continues ? earlier->second.since : now};
  // Keys that have failed for good must not hide those that keep failing.
  if (failing_.size() == kMaxRememberedKeys && earlier == failing_.end() &&
      !last_error_->terminal) {
    const auto terminal =
        std::ranges::find_if(failing_, [](const auto& entry) { return entry.second.terminal; });
    if (terminal != failing_.end()) failing_.erase(terminal);
  }
  if (failing_.size() < kMaxRememberedKeys || failing_.contains(key)) {
    (failing_[key] = *last_error_).key = DisplayKey(key);
  }
}

// A worker that was woken under the lock would at once have to wait for it.
void Controller::UnlockAndWakeWorker(std::unique_lock<std::mutex>& lock) {
  const bool has_work = queue_.NextDue().has_value();
  lock.unlock();
  if (has_work) work_added_.notify_one();
}

void Controller::ReportDropped(const Tombstone& tombstone, std::string_view cause) const {
  telemetry_->dropped_tombstones.Increment();
  telemetry_->log.Write(LogLevel::kError, "dropped a tombstone",
                        {{"controller", name_}, {"key", tombstone.key}, {"cause", cause}});
}

}  // namespace davit::plugin

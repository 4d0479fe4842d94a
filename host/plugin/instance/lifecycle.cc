#include "host/plugin/instance/lifecycle.h"

#include <algorithm>

#include "davit/times.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kAtOnce{};
constexpr base::Duration kUntilSignalled = 1h;

struct Readiness {
  bool filled = true;
  bool synced = true;
};

Readiness ReadinessOf(const InstanceContext& context) {
  Readiness readiness;
  for (const auto& watch : context.watches.declared()) {
    if (watch->spec().optional) continue;
    const cache::SubscriptionStatus status = StatusOf(*watch->subscriptions());
    readiness = {readiness.filled && status.filled, readiness.synced && status.synced};
  }
  return readiness;
}

}  // namespace

Lifecycle::Lifecycle(std::shared_ptr<InstanceContext> context, std::string settings,
                     RunnerFactory new_runner, const base::Clock& clock)
    : context_(std::move(context)),
      settings_(std::move(settings)),
      new_runner_(std::move(new_runner)),
      clock_(clock),
      log_({{"plugin", context_->options.name}}, &context_->telemetry.log_threshold),
      hooks_(*context_),
      workers_(*context_, hooks_),
      leaders_(*context_, workers_),
      tasks_(*context_, hooks_),
      webhooks_(*context_, hooks_),
      replays_(*context_, clock) {}

base::Duration Lifecycle::Step() {
  base::MutexLock lock(mutex_);
  const Requests requests = requests_;
  requests_.forget_before.reset();
  if (requests.drain && status_.state != State::kStopped) status_.state = State::kDraining;
  lock.unlock();

  const base::Duration pause = Advance(requests);
  if (!leader_ && !tasks_.RunsLeadersTask()) leaders_.FinishLeading();
  return pause;
}

base::Duration Lifecycle::Advance(const Requests& requests) {
  switch (status_.state) {
    case State::kStarting:
      Start();
      return kAtOnce;
    case State::kBackoff:
      return requests.active ? Restart() : kUntilSignalled;
    case State::kSyncing:
    case State::kStandby:
    case State::kLeading:
      return requests.active ? Run(requests) : kUntilSignalled;
    case State::kDraining:
      return Drain();
    case State::kStopped:
      break;
  }
  return kUntilSignalled;
}

void Lifecycle::Activate() {
  const auto& controllers = context_->retained.controllers;
  for (size_t i = 0; i < controllers.size(); ++i) {
    controllers[i]->SetBackoff(context_->manifest.controllers[i].backoff);
  }
  Request([&](Requests& requests) {
    requests.active = true;
    requests.resumed_at = clock_.Now();  // Its predecessor may just have been paused.
  });
}

void Lifecycle::SetTerms(election::Terms terms) {
  leaders_.Offer(std::move(terms));
  context_->wakeup.Signal();
}

void Lifecycle::SetPaused(bool paused) {
  base::MutexLock lock(mutex_);
  if (std::exchange(requests_.paused, paused) == paused) return;
  if (!paused) requests_.resumed_at = clock_.Now();
  lock.unlock();
  leaders_.SetPaused(paused);
  context_->wakeup.Signal();
}

void Lifecycle::RequestReconcile(const std::string& key) {
  Request([&](Requests& requests) { requests.reconcile.insert(key); });
}

void Lifecycle::Forget(base::TimePoint time) {
  Request([&](Requests& requests) {
    // The leader has done nothing in a pause, and gets the usual time after it.
    if (!requests.paused && requests.resumed_at < time) requests.forget_before = time;
  });
}

void Lifecycle::BeginDrain() {
  workers_.Close();
  leaders_.Close();
  tasks_.Close();
  Request([](Requests& requests) { requests.drain = true; });
}

void Lifecycle::Revoke() {
  BeginDrain();
  base::MutexLock lock(mutex_);
  requests_.revoked = true;
  const auto [own_handle, runner] = std::tuple(own_handle_, runner_);
  lock.unlock();
  leaders_.EndAll();
  if (own_handle) own_handle->Cancel();
  webhooks_.SetRunner(nullptr);
  webhooks_.SetHeld(false);
  hooks_.Revoke();
  if (runner) runner->Kill("killed because it did not stop in time");
}

Lifecycle::Status Lifecycle::status() const {
  const base::MutexLock lock(mutex_);
  Status status = status_;
  status.active = requests_.active;
  status.drain_requested = requests_.drain;
  status.paused = requests_.paused;
  status.may_write = leaders_.MayWrite();
  return status;
}

void Lifecycle::Start() {
  const auto own_handle = std::make_shared<InstanceOperations>(context_);
  const auto runner = new_runner_(own_handle);
  HookResult result;
  if (runner) {
    base::MutexLock lock(mutex_);
    runner_ = *runner;
    own_handle_ = own_handle;
    const bool revoked = requests_.revoked;
    lock.unlock();
    if (revoked) own_handle->Cancel();
    if (auto process = runner_->process())
      context_->telemetry.usage->AddProcess(std::move(process));
    result = hooks_.Start(**runner, settings_);
  } else {
    result = {DAVIT_ERROR, MessagePayload(runner.error().message)};
  }
  started_at_ = clock_.Now();

  if (result.status != DAVIT_OK) {
    DropRunner("it could not start: " + result.Message());
  } else {
    if (status_.first_start) {
      // The restarted plugin has seen none of the cached objects.
      replays_.AddAll();
      context_->notifications.Restart();
      keys_missing_.reset();
    }
    webhooks_.SetRunner(runner_);
    SetFailure("");
    SetState(State::kSyncing);
  }
  const base::MutexLock lock(mutex_);
  if (!status_.first_start) status_.first_start = std::move(result);
}

base::Duration Lifecycle::Restart() {
  if (const base::Duration wait = retry_at_ - clock_.Now(); wait > kAtOnce) return wait;
  if (context_->options.isolation == Isolation::kProcess) {
    context_->telemetry.restarts.Increment();
  }
  SetState(State::kStarting);
  return kAtOnce;
}

base::Duration Lifecycle::Run(const Requests& requests) {
  if (const auto death = runner_->death()) {
    DropRunner("its process ended: " + *death);
    return kAtOnce;
  }
  if (requests.forget_before && (status_.state != State::kLeading || leaders_.count() > 1)) {
    for (const auto& controller : context_->retained.controllers) {
      if (controller->Forget(*requests.forget_before)) keys_missing_.set();
    }
  }
  const Readiness readiness = ReadinessOf(*context_);
  const auto watches = context_->watches.all();
  for (const auto& watch : *watches) watch->QueueNewlySynced();
  const State before = status_.state;
  FollowTerms(readiness.synced);
  if (status_.state != before) return kAtOnce;
  // A handler may look into any of the plugin's caches.
  if (!readiness.filled) return kUntilSignalled;

  for (const std::string& key : requests.reconcile) {
    Request([&](Requests& pending) { pending.reconcile.erase(key); });
    replays_.RunCommand(key);
  }
  const std::optional<Notification> notification = context_->notifications.Get();
  if (notification && hooks_.Change(*runner_, *notification)) {
    replays_.RequestAdds(notification->watch);
  }
  base::Duration pause = replays_.RunDue(/*idle=*/!notification);
  if (notification || context_->notifications.HasReady()) return kAtOnce;
  if (requests.paused) {
    context_->watches.ExtendSuspension();  // The plugin may add its watches only when it leads.
  } else if (status_.state != State::kSyncing) {
    pause = std::min(pause, context_->watches.ExpireSuspended(clock_.Now()) - clock_.Now());
  }
  if (readiness.synced && leaders_.CanBegin(0)) pause = std::min(pause, retry_at_ - clock_.Now());
  // It must notice the end of a term even if the election's thread is late.
  pause = std::min(pause, leaders_.Remaining());
  return std::min(pause, context_->notifications.NextRetry().value_or(pause));
}

// Makes at most one move between kSyncing, kStandby and kLeading.
void Lifecycle::FollowTerms(bool synced) {
  if (!synced) leaders_.EndAll();
  if (leaders_.Tidy(runner_) && keys_missing_.any()) keys_missing_.set();
  const bool may_start =
      synced && status_.state != State::kSyncing && !context_->notifications.HasInitial();
  if (may_start) StartOtherShards();

  if (status_.state == State::kLeading) {
    if (!leader_->MayWrite()) {
      SetState(State::kStandby);
      StopLeading();
    }
  } else if (!synced) {
    SetState(State::kSyncing);
  } else if (status_.state == State::kSyncing) {
    if (context_->notifications.HasInitial()) return;
    log_.Info("caches are synced");
    if (!std::exchange(tasks_started_, true)) tasks_.Assign(runner_, nullptr);
    SetState(State::kStandby);
  } else if (!leaders_.CanBegin(0)) {
    if (!status_.failure.empty()) SetFailure("");  // A standby has no leading hook to retry.
  } else if (may_start && clock_.Now() >= retry_at_) {
    StartLeading();
  }
}

void Lifecycle::StartLeading() {
  leader_ = leaders_.Begin(0);
  if (!leader_) return;
  SetFailure("");
  on_leadership_end_.emplace(leader_->ended(), [this] { context_->wakeup.Signal(); });
  own_handle_->SetLeaderContext(leader_);
  const HookResult result = hooks_.Notify(*runner_, DAVIT_HOOK_LEADING, leader_.get());
  if (result.status != DAVIT_OK) {
    if (!result.crashed && leader_->MayWrite())
      BackOff("its leading hook failed: " + result.Message());
    StopLeading();
    return;
  }
  SetState(State::kLeading);
  StartWorkers(base::ShardBits().set(0));
  tasks_.Assign(runner_, leader_);
  log_.Info("workers started", {{"version", context_->manifest.version}});
}

void Lifecycle::StartOtherShards() {
  base::ShardBits begun;
  for (size_t shard = 1; shard < leaders_.count(); ++shard) {
    begun[shard] = leaders_.Begin(shard) != nullptr;
  }
  if (begun.any()) StartWorkers(begun);
}

void Lifecycle::StartWorkers(base::ShardBits shards) {
  // In a first term, the initial adds have queued every key.
  if (const base::ShardBits missing = shards & keys_missing_; missing.any()) {
    replays_.Resync({leaders_.count(), missing});
  }
  keys_missing_ |= shards;
  replays_.EnqueueConstantKeys({leaders_.count(), shards}, queue::Reason::kLeading);
  leaders_.Assign(runner_);
}

void Lifecycle::StopLeading() {
  if (!leader_) return;
  std::exchange(leader_, nullptr)->End();
  log_.Info("workers stopped");
  if (!runner_->death()) hooks_.Notify(*runner_, DAVIT_HOOK_NOT_LEADING);
}

base::Duration Lifecycle::Drain() {
  // Each shard is given up as soon as its own reconciles have ended.
  const bool idle = workers_.idle();
  leaders_.Tidy(runner_);
  if (leaders_.count() > 1 && leader_ && !leader_->MayWrite()) StopLeading();
  if (!idle) return kUntilSignalled;
  if (!status_.idle) {
    leaders_.EndAll();
    const base::MutexLock lock(mutex_);
    status_.idle = true;
    return kAtOnce;
  }
  StopLeading();
  // A task may be waiting for a call on this handle.
  if (own_handle_) own_handle_->Cancel();
  if (!tasks_.idle()) return kUntilSignalled;
  if (!webhooks_.TryFinish()) {
    const base::MutexLock lock(mutex_);
    status_.drained = true;
    return kUntilSignalled;
  }
  if (runner_ && !runner_->death()) hooks_.Notify(*runner_, DAVIT_HOOK_STOP);
  base::MutexLock lock(mutex_);
  auto runner = std::exchange(runner_, nullptr);
  lock.unlock();
  runner.reset();
  SetState(State::kStopped);
  return kUntilSignalled;
}

void Lifecycle::DropRunner(const std::string& failure) {
  if (clock_.Now() - started_at_ > 10s) failures_ = 0;
  // While work gets done between crashes, long pauses would only hold up the healthy keys.
  const bool called = webhooks_.TakeProgress();
  if (workers_.TakeProgress() || called) failures_ = std::min(failures_, 3);
  webhooks_.SetRunner(nullptr);
  BackOff(failure);
  SetState(State::kBackoff);
  leaders_.EndAll();
  leaders_.Tidy(runner_);
  StopLeading();
  tasks_.Cancel();
  tasks_started_ = false;
  if (own_handle_) own_handle_->Cancel();
  context_->watches.Suspend();
  base::MutexLock lock(mutex_);
  const auto runner = std::exchange(runner_, nullptr);
  lock.unlock();
}

void Lifecycle::BackOff(const std::string& failure) {
  const base::Duration pause = std::min<base::Duration>(100ms * (1U << failures_), 10s);
  failures_ = std::min(failures_ + 1, 7);
  retry_at_ = clock_.Now() + pause;
  // Before Activate, the plugin loader reports the failure.
  if (status().active) log_.Error(failure, {{"retryIn", FormatDuration(pause)}});
  SetFailure(failure);
}

void Lifecycle::SetState(State state) {
  const base::MutexLock lock(mutex_);
  status_.state = state;
}

void Lifecycle::SetFailure(std::string failure) {
  const base::MutexLock lock(mutex_);
  status_.failure = std::move(failure);
}

void Lifecycle::Request(const std::function<void(Requests&)>& change) {
  const base::MutexLock lock(mutex_);
  change(requests_);
  context_->wakeup.Signal();
}

}  // namespace davit::plugin

#include "host/plugin/instance.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "host/base/duration.h"
#include "host/base/thread.h"
#include "host/plugin/child_runner.h"
#include "host/plugin/local_runner.h"
#include "host/plugin/succession.h"

namespace davit::plugin {

using namespace std::chrono_literals;

// One stretch in which the instance leads.
struct Instance::Shift {
  Shift(const std::shared_ptr<const election::Term>& term, std::shared_ptr<Runner> where,
        base::Wakeup& wakeup)
      : mandate(std::make_shared<Mandate>(term)),
        runner(std::move(where)),
        on_end(mandate->ended(), [this, &wakeup] {
          closing.request_stop();
          wakeup.Signal();
        }) {}

  const std::shared_ptr<Mandate> mandate;
  const std::shared_ptr<Runner> runner;
  std::stop_source closing;  // Workers take no more keys.
  std::stop_callback<std::function<void()>> on_end;
};

namespace {

struct Readiness {
  bool filled = true;
  bool synced = true;
};

Readiness ReadinessOf(const Services& services) {
  Readiness readiness;
  for (const auto& watch : services.watches) {
    if (watch->spec().optional) continue;
    const auto subscription = watch->subscription();
    const auto status = subscription ? subscription->status() : cache::SubscriptionStatus();
    readiness = {readiness.filled && status.filled, readiness.synced && status.synced};
  }
  return readiness;
}

}  // namespace

std::shared_ptr<Instance> Instance::Launch(const Blueprint& blueprint,
                                           const Services::Heritage& heritage,
                                           const base::Clock& clock) {
  auto instance = std::make_shared<Instance>(blueprint, heritage, clock);
  base::StartThread("s/" + blueprint.options.name, [instance](const std::stop_token&) {
    instance->Supervise();
  }).detach();
  return instance;
}

Instance::Instance(const Blueprint& blueprint, const Services::Heritage& heritage,
                   const base::Clock& clock)
    : image_(blueprint.image),
      settings_(blueprint.settings),
      services_(std::make_shared<Services>(blueprint.options, blueprint.manifest, heritage, clock)),
      log_({{"plugin", blueprint.options.name}}),
      hooks_(*services_),
      replays_(*services_) {}

std::optional<HookResult> Instance::first_start() const {
  const std::lock_guard lock(mutex_);
  return first_start_;
}

void Instance::Subscribe(cache::InformerSource& informers, const Instance* predecessor) {
  for (const auto& watch : services_->watches) watch->Subscribe(informers, predecessor != nullptr);
  if (predecessor != nullptr) MuteContinuedWatches(*predecessor->services_, *services_);
}

void Instance::Activate(const Instance* predecessor) {
  if (predecessor != nullptr) HandOver(*predecessor->services_, *services_);
  for (const auto& controller : services_->heritage.controllers) controller->EndRests();
  active_ = true;
  services_->wakeup.Signal();
}

void Instance::SetTerm(std::shared_ptr<const election::Term> term) {
  const std::lock_guard lock(mutex_);
  term_ = std::move(term);
  services_->wakeup.Signal();
}

void Instance::BeginDrain() {
  const std::lock_guard lock(mutex_);
  draining_ = true;
  if (shift_) shift_->closing.request_stop();
  services_->wakeup.Signal();
}

void Instance::Revoke() {
  BeginDrain();
  {
    const std::lock_guard lock(mutex_);
    revoked_ = true;
    if (shift_) shift_->mandate->End();
    if (own_handle_) own_handle_->Cancel();
  }
  hooks_.Revoke();
  const std::lock_guard lock(mutex_);
  if (runner_) runner_->Kill("killed because it did not stop in time");
}

void Instance::Retire() {
  Revoke();
  for (const auto& watch : services_->watches) watch->Unsubscribe();
}

void Instance::Forget(base::TimePoint time) {
  for (const auto& controller : services_->heritage.controllers) {
    if (controller->Forget(time)) keys_missing_ = true;
  }
}

Activity Instance::activity() const {
  const std::lock_guard lock(mutex_);
  return {.started = started_ && active_,
          .caught_up = caught_up_,
          .leading = shift_ && shift_->mandate->MayWrite(),
          .draining = draining_,
          .failure = failure_};
}

void Instance::Supervise() {
  HookResult result = StartRunner();
  {
    const std::lock_guard lock(mutex_);
    first_start_ = std::move(result);
  }
  while (!draining_) {
    const base::Duration pause = active_ ? Turn() : 1h;
    if (pause > 0s) services_->wakeup.Wait(pause);
  }
  Drain();
}

// Does one thing that is due, or says how long nothing is.
base::Duration Instance::Turn() {
  const base::TimePoint now = services_->clock.Now();
  if (const auto death = runner_ ? runner_->death() : std::nullopt) {
    DropRunner("its process ended: " + *death);
    return 0s;
  }
  if (!runner_) {
    if (now < retry_at_) return retry_at_ - now;
    if (services_->options.isolation == Isolation::kProcess) {
      services_->telemetry.restarts.Increment();
    }
    if (StartRunner().status == DAVIT_OK) {
      services_->mailbox.KeepOnlyDeletes();
      replays_.AddAll();
      keys_missing_ = false;
    }
    return 0s;
  }

  const Readiness readiness = ReadinessOf(*services_);
  AdjustShift(readiness.synced);
  // A handler may look into any of the plugin's caches.
  if (!readiness.filled) return 1h;
  const std::optional<Letter> letter = services_->mailbox.Take();
  if (letter && hooks_.Change(*runner_, *letter)) replays_.RequestAdds(letter->watch);
  base::Duration pause = replays_.RunDue(!letter);
  if (letter || (readiness.synced && !caught_up_)) return 0s;
  if (now < retry_at_) pause = std::min(pause, retry_at_ - now);
  return std::min(pause, services_->mailbox.NextRetry().value_or(pause));
}

HookResult Instance::StartRunner() {
  const Options& options = services_->options;
  const auto own_handle = std::make_shared<InstanceOperations>(services_);
  const auto runner =
      options.isolation == Isolation::kProcess
          ? ChildRunner::Start(*image_, options.name, own_handle,
                               [services = services_] { services->wakeup.Signal(); })
          : LocalRunner::Start(*image_, options.name, own_handle);
  HookResult result;
  if (runner) {
    std::unique_lock lock(mutex_);
    runner_ = *runner;
    own_handle_ = own_handle;
    if (revoked_) own_handle->Cancel();
    lock.unlock();
    result = hooks_.Start(**runner, settings_);
  } else {
    result = {DAVIT_ERROR, MessagePayload(runner.error().message)};
  }
  started_at_ = services_->clock.Now();
  if (result.status != DAVIT_OK) {
    DropRunner("it could not start: " + result.Message());
    return result;
  }
  const std::lock_guard lock(mutex_);
  started_ = true;
  failure_.clear();
  return result;
}

void Instance::DropRunner(const std::string& failure) {
  if (services_->clock.Now() - started_at_ > 10s) failures_ = 0;
  // While work gets done between crashes, long pauses would only hold up the healthy keys.
  if (made_progress_.exchange(false)) failures_ = std::min(failures_, 3);
  NoteFailure(failure);
  caught_up_ = false;
  std::unique_lock lock(mutex_);
  started_ = false;
  if (shift_) shift_->mandate->End();
  if (own_handle_) own_handle_->Cancel();
  const auto ended = std::make_pair(std::move(shift_), std::move(runner_));
  lock.unlock();
}

void Instance::NoteFailure(const std::string& failure) {
  const base::Duration pause = std::min<base::Duration>(100ms * (1U << failures_), 10s);
  failures_ = std::min(failures_ + 1, 7);
  retry_at_ = services_->clock.Now() + pause;
  // Until it is activated, whoever loads it reports the failure.
  if (active_) log_.Error(failure, {{"retryIn", base::FormatDuration(pause)}});
  const std::lock_guard lock(mutex_);
  failure_ = failure;
}

void Instance::AdjustShift(bool synced) {
  if (shift_ && (!synced || !shift_->mandate->MayWrite())) EndShift();
  if (shift_ || !synced || services_->mailbox.HasInitial()) return;
  if (!caught_up_.exchange(true)) log_.Info("caches are synced");
  std::unique_lock lock(mutex_);
  const auto term = term_ && term_->MayWrite() ? term_ : nullptr;
  if (!term) failure_.clear();  // A standby has no leading hook to retry.
  lock.unlock();
  if (term && services_->clock.Now() >= retry_at_) BeginShift(term);
}

void Instance::BeginShift(const std::shared_ptr<const election::Term>& term) {
  const auto shift = std::make_shared<Shift>(term, runner_, services_->wakeup);
  {
    const std::lock_guard lock(mutex_);
    if (draining_) return;
    shift_ = shift;
    failure_.clear();
  }
  own_handle_->SetMandate(shift->mandate);
  const HookResult result = hooks_.Notify(*runner_, DAVIT_HOOK_LEADING, shift->mandate);
  if (result.status != DAVIT_OK) {
    if (!result.crashed && term->MayWrite())
      NoteFailure("its leading hook failed: " + result.Message());
    EndShift();
    return;
  }

  if (keys_missing_.exchange(true)) replays_.ResyncAll();
  const auto& controllers = services_->heritage.controllers;
  for (size_t i = 0; i < controllers.size(); ++i) {
    for (const std::string& key : services_->manifest.controllers[i].keys) {
      controllers[i]->Enqueue(key, queue::Priority::kHigh);
    }
    for (int worker = 0; worker < services_->options.workers; ++worker) {
      ++workers_;
      base::StartThread("r/" + services_->options.name, [self = shared_from_this(), shift,
                                                         i](const std::stop_token&) {
        self->Work(*shift, i);
        --self->workers_;
        self->services_->wakeup.Signal();
      }).detach();
    }
  }
  log_.Info("workers started", {{"version", services_->manifest.version}});
}

void Instance::EndShift() {
  std::unique_lock lock(mutex_);
  const auto shift = std::move(shift_);
  lock.unlock();
  shift->mandate->End();
  log_.Info("workers stopped");
  if (!runner_->death()) hooks_.Notify(*runner_, DAVIT_HOOK_NOT_LEADING);
}

void Instance::Work(const Shift& shift, size_t controller) {
  Controller& work = *services_->heritage.controllers[controller];
  Controller::Worker worker(work, shift.closing.get_token());
  Hooks::Seat seat(hooks_, *shift.runner, shift.mandate);
  for (std::optional<Job> job = worker.Take(); job;) {
    // After a freeze, the term may be over before anybody has been told.
    if (!shift.mandate->MayWrite() || shift.runner->death()) {
      work.Finish(*job, {.kind = Outcome::Kind::kInterrupted});
      return;
    }
    const std::optional<Outcome> outcome = hooks_.Reconcile(seat, controller, *job);
    if (!outcome) return;
    if (outcome->crashed) {
      work.Finish(*job, *outcome);
      return;
    }
    // A write would take its memory from every other worker's core.
    if (!made_progress_) made_progress_ = true;
    job = worker.FinishAndTake(*job, *outcome);
  }
}

void Instance::Drain() {
  while (workers_ > 0) services_->wakeup.Wait();
  if (shift_) {
    services_->events.Flush(2s);
    shift_->mandate->End();
  }
  idle_ = true;
  if (shift_) EndShift();
  if (runner_ && !runner_->death()) {
    own_handle_->Cancel();
    hooks_.Notify(*runner_, DAVIT_HOOK_STOP);
  }
  std::unique_lock lock(mutex_);
  auto runner = std::move(runner_);
  lock.unlock();
  runner.reset();
  drained_ = true;
}

}  // namespace davit::plugin

#include "host/plugin/hooks.h"

#include <array>
#include <utility>

#include "host/base/duration.h"
#include "host/base/json_writer.h"

namespace davit::plugin {

using base::LogLevel;

// One hook in progress, and the operations of its handle.
struct Hooks::Running final : OperationSink {
  Running(Seat& where, Caller who)
      : services(where.hooks_.services_), seat(where), caller(std::move(who)) {
    if (seat.cancel_.stop_requested()) seat.RenewCancel();
    caller.mandate = seat.mandate_.get();
    caller.cancel = seat.cancel_.get_token();
    caller.deadline = services.clock.Now() + services.options.reconcile_timeout;
  }

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    return services.Invoke(caller, operation, request, reply);
  }

  Services& services;
  Seat& seat;
  Caller caller;
  Controller* controller = nullptr;
  const Job* job = nullptr;

  // Guarded by the seat's mutex while the hook runs.
  bool overran = false;
  bool given_back = false;
};

namespace {

bool IsOptional(std::uint32_t hook) {
  return hook == DAVIT_HOOK_LEADING || hook == DAVIT_HOOK_NOT_LEADING || hook == DAVIT_HOOK_STOP;
}

// An answer that cannot be read is a failure, since it may have asked to run again.
std::optional<base::Duration> ReadRequeue(HookResult& result) {
  if (result.status != DAVIT_OK || result.answer.empty()) return std::nullopt;
  try {
    return Payload::Parse(result.answer).Milliseconds("requeueAfterMs");
  } catch (const Refusal& refusal) {
    result = {DAVIT_ERROR, MessagePayload(std::string("unreadable answer: ") + refusal.what())};
    return std::nullopt;
  }
}

}  // namespace

Hooks::Seat::Seat(Hooks& hooks, Runner& runner, std::shared_ptr<const Mandate> mandate)
    : hooks_(hooks), runner_(runner), mandate_(std::move(mandate)) {
  if (mandate_) from_mandate_.emplace(mandate_->ended(), cancel_);
  const std::lock_guard lock(hooks_.mutex_);
  hooks_.seats_.push_back(this);
}

Hooks::Seat::~Seat() {
  const std::lock_guard lock(hooks_.mutex_);
  std::erase(hooks_.seats_, this);
}

// One hook's overrun must not cancel the next.
void Hooks::Seat::RenewCancel() {
  {
    const std::lock_guard lock(mutex_);
    cancel_ = {};
  }
  if (mandate_) from_mandate_.emplace(mandate_->ended(), cancel_);
}

HookResult Hooks::Start(Runner& runner, const std::string& settings) {
  base::JsonWriter json;
  json.BeginObject().Member("name", services_.options.name).Key("config").Raw(settings);
  json.Member("dryRun", services_.options.dry_run).EndObject();
  Seat seat(*this, runner);
  Running running(seat, {.hook = DAVIT_HOOK_START});
  HookResult result = Run(running, json.Take());
  // Wrong settings are for whoever loads the plugin to report, with their place in the file.
  if (result.status != DAVIT_INVALID) Report(running, result);
  return result;
}

HookResult Hooks::Notify(Runner& runner, std::uint32_t hook,
                         const std::shared_ptr<const Mandate>& mandate) {
  Seat seat(*this, runner, mandate);
  Running running(seat, {.hook = hook});
  HookResult result = Run(running, "{}");
  if (result.status == DAVIT_UNSUPPORTED && IsOptional(hook)) result = {};
  Report(running, result);
  return result;
}

bool Hooks::Change(Runner& runner, const Letter& letter) {
  constexpr std::array<std::string_view, 3> kTypes = {"add", "update", "delete"};
  const Watch& watch = *services_.watches[letter.watch];
  const cache::Change& change = letter.change;
  const auto subscription = watch.subscription();
  const std::string kind = subscription ? subscription->kind() : "";
  base::JsonWriter json;
  json.BeginObject().Member("watch", letter.watch);
  json.Member("type", kTypes.at(static_cast<size_t>(change.type)));
  if (change.initial) json.Member("initial", true);
  if (change.resync) json.Member("resync", true);
  if (change.rewound) json.Member("rewound", true);
  json.Key("object").Raw(watch.Render(*change.object, kind));
  if (change.old) json.Key("old").Raw(watch.Render(*change.old, kind));

  Seat seat(*this, runner);
  Running running(seat,
                  {.hook = DAVIT_HOOK_CHANGE, .key = change.object->key(), .change = &change});
  const HookResult result = Run(running, json.EndObject().Take());
  Report(running, result);
  // A change that crashes the process must leave the next one time for the others.
  services_.mailbox.Settle(result.status == DAVIT_OK && !running.overran,
                           std::chrono::seconds(result.crashed ? 2 : 0));
  if (result.answer.empty()) return false;
  const auto answer = base::JsonView::Parse(result.answer);
  return answer && (*answer)["replay"].IsTrue();
}

std::optional<Outcome> Hooks::Reconcile(Seat& seat, size_t controller, const Job& job) {
  Controller& work = *services_.heritage.controllers[controller];
  Running running(seat,
                  {.hook = DAVIT_HOOK_RECONCILE, .controller = work.name(), .key = job.key()});
  running.controller = &work;
  running.job = &job;
  HookResult result = Run(running, ReconcileRequest(controller, job));
  const auto requeue_after = ReadRequeue(result);
  if (running.overran) {
    result = {DAVIT_CANCELLED,
              MessagePayload("overran reconcileTimeout of " +
                             base::FormatDuration(services_.options.reconcile_timeout)),
              result.crashed};
  }

  Outcome outcome{.requeue_after = requeue_after.value_or(base::Duration()),
                  .panicked = result.status == DAVIT_PANIC,
                  .crashed = result.crashed,
                  .written_versions = std::move(running.caller.written_versions)};
  const bool own_fault = running.overran || result.crashed || outcome.panicked;
  if (running.given_back ||
      (result.status != DAVIT_OK && !own_fault && !seat.mandate_->MayWrite())) {
    outcome.kind = Outcome::Kind::kInterrupted;
    services_.telemetry.log.Write(LogLevel::kInfo, "reconcile cancelled", running.caller.Fields());
  } else if (result.status == DAVIT_OK) {
    outcome.kind = requeue_after ? Outcome::Kind::kRequeue : Outcome::Kind::kDone;
    if (base::LogEnabled(LogLevel::kDebug)) {
      services_.telemetry.log.Write(LogLevel::kDebug, "reconciled", running.caller.Fields());
    }
  } else {
    outcome.kind =
        result.status == DAVIT_TERMINAL ? Outcome::Kind::kTerminal : Outcome::Kind::kError;
    outcome.message = result.Message();
    Report(running, result);
  }
  if (running.given_back) return std::nullopt;
  return outcome;
}

void Hooks::CancelOverdue() {
  const std::lock_guard lock(mutex_);
  const base::TimePoint now = services_.clock.Now();
  for (Seat* const seat : seats_) {
    const std::lock_guard seat_lock(seat->mutex_);
    Running* const running = seat->running_;
    if (running == nullptr || now < running->caller.deadline || running->overran) continue;
    ReportOverrun(*running);
    seat->cancel_.request_stop();
    seat->runner_.Kill("killed because a hook overran reconcileTimeout");
  }
}

void Hooks::Revoke() {
  const std::lock_guard lock(mutex_);
  revoked_ = true;
  for (Seat* const seat : seats_) {
    const std::lock_guard seat_lock(seat->mutex_);
    Running* const running = seat->running_;
    if (running == nullptr) continue;
    seat->cancel_.request_stop();
    if (running->job == nullptr || std::exchange(running->given_back, true)) continue;
    running->controller->Finish(*running->job, {.kind = Outcome::Kind::kInterrupted});
  }
}

HookResult Hooks::Run(Running& running, const std::string& payload) {
  const Caller& caller = running.caller;
  Seat& seat = running.seat;
  {
    const std::lock_guard lock(seat.mutex_);
    if (revoked_) {
      // A revoked instance may still free what it holds, but takes up nothing new.
      if (caller.hook != DAVIT_HOOK_STOP) return {DAVIT_CANCELLED, MessagePayload("stopped")};
      seat.cancel_.request_stop();
    }
    seat.running_ = &running;
  }
  HookResult result = seat.runner_.Call({caller.hook, caller.key, payload}, running);
  const std::lock_guard lock(seat.mutex_);
  seat.running_ = nullptr;
  if (!running.overran && services_.clock.Now() >= caller.deadline) ReportOverrun(running);
  return result;
}

void Hooks::Report(const Running& running, const HookResult& result) {
  if (result.status == DAVIT_OK) return;
  const std::uint32_t hook = running.caller.hook;
  const bool panicked = result.status == DAVIT_PANIC;
  services_.telemetry.CountHookFailure(hook, panicked);
  const std::string message =
      std::string(HookName(hook)) + (panicked ? " ended in an exception" : " failed");
  base::LogFields fields = running.caller.Fields({{"error", result.Message()}});
  if (panicked && services_.options.on_panic == OnPanic::kFatal) {
    base::Logger({{"plugin", services_.options.name}})
        .Fatal(message + ", and onPanic is fatal", fields);
  }
  if (result.status == DAVIT_TERMINAL) fields.emplace_back("terminal", "true");
  services_.telemetry.log.Write(LogLevel::kError, message, fields);
}

void Hooks::ReportOverrun(Running& running) {
  running.overran = true;
  if (running.controller != nullptr) running.controller->CountTimeout();
  services_.telemetry.log.Write(
      LogLevel::kError,
      std::string(HookName(running.caller.hook)) + " overran reconcileTimeout and is cancelled",
      running.caller.Fields());
}

std::string Hooks::ReconcileRequest(size_t controller, const Job& job) const {
  const auto [name_space, name] = cache::SplitKey(job.key());
  // Every reconcile needs one, so its fixed parts are not spelt out anew.
  constexpr size_t kFixedBytes = 80;
  std::string request;
  request.reserve(kFixedBytes + (2 * job.key().size()));
  request.append(R"({"controller":)").append(std::to_string(controller));
  base::AppendJsonString(request.append(R"(,"key":)"), job.key());
  base::AppendJsonString(request.append(R"(,"namespace":)"), name_space);
  base::AppendJsonString(request.append(R"(,"name":)"), name);
  request.append(R"(,"failures":)").append(std::to_string(job.item.failures));
  if (!job.tombstone) return std::move(request) + '}';

  base::JsonWriter json;
  json.BeginObject();
  // It may come from a predecessor whose watches were in another order.
  if (const auto watch = services_.manifest.TombstoneWatch(controller, job.tombstone->resource)) {
    json.Member("watch", *watch);
  }
  json.Member("rewound", job.tombstone->rewound).Key("object").Raw(job.tombstone->object);
  return request + R"(,"tombstone":)" + json.EndObject().Take() + '}';
}

}  // namespace davit::plugin

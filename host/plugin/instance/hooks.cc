#include "host/plugin/instance/hooks.h"

#include <utility>

#include <fmt/core.h>

#include "davit/times.h"
#include "host/json/json_writer.h"
#include "host/plugin/client/tombstone_check.h"

namespace davit::plugin {

using observe::LogLevel;

// One hook in progress, and the operations of its handle.
class Hooks::Call final : public OperationSink {
 public:
  Call(Hooks& hooks, Runner& hook_runner, CallContext hook_caller,
       Controller* job_controller = nullptr, const Job* hook_job = nullptr)
      : runner(hook_runner),
        caller(std::move(hook_caller)),
        controller(job_controller),
        job(hook_job),
        hooks_(hooks) {
    const InstanceContext& context = hooks_.context_;
    context.telemetry.usage->AddThisThread();
    caller.cancel = cancel.get_token();
    if (caller.hook != DAVIT_HOOK_TASK && caller.hook != DAVIT_HOOK_READY) {
      caller.deadline = context.clock.Now() + context.options.reconcile_timeout;
    }
    if (caller.leader != nullptr) from_leader_.emplace(caller.leader->ended(), cancel);
    const base::MutexLock lock(hooks_.mutex_);
    revoked_ = hooks_.revoked_;
    place_ = hooks_.calls_.insert(hooks_.calls_.end(), this);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() override { End(); }

  // A revoked instance runs only its stop hook.
  bool skipped() const { return revoked_ && caller.hook != DAVIT_HOOK_STOP; }

  // Runs the hook, and ends the call.
  HookResult Run(const std::string& payload) {
    if (revoked_) cancel.request_stop();
    HookResult result = skipped() ? HookResult{DAVIT_CANCELLED, MessagePayload("stopped")}
                                  : runner.Call({caller.hook, caller.key, payload}, *this);
    End();
    return result;
  }

  // After this, no other thread touches it.
  void End() {
    const base::MutexLock lock(hooks_.mutex_);
    if (!place_) return;
    hooks_.calls_.erase(*std::exchange(place_, std::nullopt));
    if (!overran && hooks_.context_.clock.Now() >= caller.deadline) hooks_.ReportOverrun(*this);
  }

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    return hooks_.context_.Invoke(caller, operation, request, reply);
  }

  Runner& runner;
  CallContext caller;
  Controller* const controller;
  const Job* const job;
  std::stop_source cancel;
  // Guarded by the mutex of the hooks, until End.
  bool overran = false;
  bool requeued = false;

 private:
  Hooks& hooks_;
  bool revoked_ = false;
  std::optional<StopRelay> from_leader_;
  std::optional<std::list<Call*>::iterator> place_;
};

namespace {

// An answer that cannot be read is a failure, since it may have asked to run again.
std::optional<base::Duration> ReadRequeue(HookResult& result) {
  if (result.status != DAVIT_OK || result.answer.empty()) return std::nullopt;
  try {
    return Payload::Parse(result.answer).Milliseconds("requeueAfterMs");
  } catch (const base::StatusError& error) {
    result = {DAVIT_ERROR, MessagePayload(std::string("unreadable answer: ") + error.what())};
    return std::nullopt;
  }
}

std::string ReconcileRequest(size_t controller, const Job& job, std::optional<size_t> watch,
                             bool unselected) {
  const auto [name_space, name] = cache::SplitKey(job.key());
  json::JsonWriter json;
  json.BeginObject().Member("controller", controller).Member("key", job.key());
  json.Member("namespace", name_space).Member("name", name).Member("failures", job.item.failures);
  if (job.tombstone) {
    json.Key("tombstone").BeginObject();
    if (watch) json.Member("watch", *watch);
    if (!job.tombstone->watch_name.empty()) {
      const auto& [group, version, plural] = job.tombstone->resource;
      json.Member("watchName", job.tombstone->watch_name).Key("resource").BeginObject();
      json.Member("group", group).Member("version", version).Member("resource", plural).EndObject();
    }
    json.Member("rewound", job.tombstone->rewound).Member("unselected", unselected);
    json.Key("object").Raw(job.tombstone->object).EndObject();
  }
  return json.EndObject().Take();
}

}  // namespace

HookResult Hooks::Start(Runner& runner, const std::string& settings) {
  json::JsonWriter json;
  json.BeginObject().Member("name", context_.options.name).Key("config").Raw(settings);
  json.Member("dryRun", context_.options.dry_run).EndObject();
  Call call(*this, runner, {.hook = DAVIT_HOOK_START});
  HookResult result = call.Run(json.Take());
  // The plugin loader reports invalid settings, with their position in the config file.
  if (result.status != DAVIT_INVALID) Report(call, result);
  return result;
}

HookResult Hooks::Notify(Runner& runner, std::uint32_t hook, const LeaderContext* leader) {
  Call call(*this, runner, {.hook = hook, .leader = leader});
  HookResult result = call.Run("{}");
  if (result.status == DAVIT_UNSUPPORTED && FindHook(hook).optional) result = {};
  Report(call, result);
  return result;
}

bool Hooks::Change(Runner& runner, const Notification& notification) {
  const auto found = context_.watches.Find(notification.watch);
  if (!found) {
    // That of a removed watch is dropped. That of a suspended one waits, with backoff.
    context_.notifications.Done(/*handled=*/!context_.watches.IsSuspended(notification.watch));
    return false;
  }
  const Watch& watch = *found;
  const cache::Change& change = notification.change;
  const std::string kind = watch.kind();
  json::JsonWriter json;
  json.BeginObject().Member("watch", notification.watch);
  json.Member("type", NameOf(change.type));
  if (change.initial) json.Member("initial", true);
  if (change.resync) json.Member("resync", true);
  if (change.rewound) json.Member("rewound", true);
  json.Key("object").Raw(watch.Render(*change.object, kind));
  if (change.old)
    json.Key("old").Raw(watch.Render(*(change.resync ? change.object : change.old), kind));

  const SeenChange seen{watch.spec().key.resource, change};
  Call call(*this, runner,
            {.hook = DAVIT_HOOK_CHANGE, .key = change.object->key(), .change = &seen});
  const HookResult result = call.Run(json.EndObject().Take());
  Report(call, result);
  if (result.status != DAVIT_OK) {
    const base::MutexLock lock(mutex_);
    last_change_error_ = fmt::format("{}: {:.1000}", change.object->key(), result.Message());
  }
  // Back off after a crash, so that the next process can handle other objects first.
  context_.notifications.Done(result.status == DAVIT_OK && !call.overran,
                              std::chrono::seconds(result.crashed ? 2 : 0));
  const auto answer = json::JsonView::Parse(result.answer);
  return answer && (*answer)["replay"].IsTrue();
}

Outcome Hooks::Reconcile(Runner& runner, const LeaderContext& leader, size_t controller,
                         const Job& job) {
  Controller& queue = *context_.retained.controllers[controller];
  ReconcileRecord record{queue.name(), job.trigger, job.item.taken, job.item.waited};
  Call call(*this, runner,
            {.hook = DAVIT_HOOK_RECONCILE,
             .controller = queue.name(),
             .key = job.key(),
             .record = &record,
             .leader = &leader},
            &queue, &job);
  Outcome outcome = RunReconcile(call, controller, job);
  call.End();
  if (call.requeued) outcome = {.kind = Outcome::Kind::kInterrupted};
  record.ran = context_.clock.Now() - record.began;
  record.result = NameOf(outcome.kind);
  record.failed =
      outcome.kind == Outcome::Kind::kInterrupted ? std::nullopt : std::optional(outcome.failed());
  record.message = outcome.message.substr(0, Outcome::kMaxKeptMessageBytes);
  context_.telemetry.history.Add(job.key(), std::move(record));
  if (!call.requeued) queue.Finish(job, outcome);
  return outcome;
}

HookResult Hooks::Task(Runner& runner, size_t task, int failures, const LeaderContext* leader,
                       const std::stop_token& stop) {
  json::JsonWriter json;
  json.BeginObject().Member("task", task).Member("failures", failures).EndObject();
  Call call(
      *this, runner,
      {.hook = DAVIT_HOOK_TASK, .task = context_.manifest.tasks[task].name, .leader = leader});
  const StopRelay relay(stop, call.cancel);
  HookResult result = call.Run(json.Take());
  if (!call.cancel.stop_requested() || result.status == DAVIT_PANIC) Report(call, result);
  return result;
}

HookResult Hooks::Ready(Runner& runner, const std::stop_token& stop) {
  Call call(*this, runner, {.hook = DAVIT_HOOK_READY});
  const StopRelay relay(stop, call.cancel);
  HookResult result = call.Run("{}");
  // The caller logs only when the answer changes.
  if (result.status == DAVIT_PANIC) {
    Report(call, result);
  } else if (result.status != DAVIT_OK && !stop.stop_requested()) {
    context_.telemetry.CountHookFailure(DAVIT_HOOK_READY, /*panicked=*/false);
  }
  return result;
}

HookResult Hooks::Webhook(Runner& runner, CallContext caller, const std::string& payload,
                          const std::stop_token& stop) {
  Call call(*this, runner, std::move(caller));
  const StopRelay relay(stop, call.cancel);
  HookResult result = call.Run(payload);
  // The caller logs every failure, also those in which no hook ran.
  if (result.status == DAVIT_PANIC) {
    Report(call, result);
  } else if (result.status != DAVIT_OK) {
    context_.telemetry.CountHookFailure(DAVIT_HOOK_WEBHOOK, /*panicked=*/false);
  }
  return result;
}

std::string Hooks::HandlerProblem() const {
  if (!context_.notifications.NextRetry()) return "";
  const base::MutexLock lock(mutex_);
  return last_change_error_.empty() ? ""
                                    : "a handler keeps failing, last for " + last_change_error_;
}

void Hooks::CancelOverdue() {
  std::vector<std::stop_source> overdue;
  base::MutexLock lock(mutex_);
  const base::TimePoint now = context_.clock.Now();
  for (Call* const call : calls_) {
    if (now < call->caller.deadline || call->overran) continue;
    ReportOverrun(*call);
    overdue.push_back(call->cancel);
    call->runner.Kill("killed because a hook overran reconcileTimeout");
  }
  lock.unlock();
  for (std::stop_source& cancel : overdue) cancel.request_stop();
}

void Hooks::Revoke() {
  std::vector<std::stop_source> running;
  base::MutexLock lock(mutex_);
  revoked_ = true;
  for (Call* const call : calls_) {
    running.push_back(call->cancel);
    if (call->job == nullptr || std::exchange(call->requeued, true)) continue;
    call->controller->GiveBack(*call->job);
  }
  lock.unlock();
  for (std::stop_source& cancel : running) cancel.request_stop();
}

Outcome Hooks::RunReconcile(Call& call, size_t controller, const Job& job) {
  // If the process was suspended, the term may have expired before the elector has noticed.
  if (!call.caller.leader->MayWrite() || call.runner.death()) {
    return {.kind = Outcome::Kind::kInterrupted};
  }
  const Manifest& manifest = context_.manifest;
  // A tombstone may come from a predecessor whose watches were in another order.
  const bool added = job.tombstone && !job.tombstone->watch_name.empty();
  const auto watch = job.tombstone && !added
                         ? manifest.TombstoneWatch(controller, job.tombstone->resource)
                         : std::nullopt;
  bool unselected = false;
  try {
    unselected =
        (watch || added) && job.tombstone->may_be_live &&
        StillExists(
            context_.gate, call.caller, *job.tombstone,
            (watch ? manifest.watches[*watch].key.resource : job.tombstone->resource).version);
  } catch (const base::StatusError& error) {
    call.End();
    return OutcomeOf(
        call, {DAVIT_UNAVAILABLE,
               MessagePayload(std::string("cannot tell whether it was deleted: ") + error.what())});
  }
  if (unselected && !IncludesUnselected(manifest, controller, *job.tombstone)) {
    return {.kind = Outcome::Kind::kSkipped};
  }
  return OutcomeOf(call, call.Run(ReconcileRequest(controller, job, watch, unselected)));
}

Outcome Hooks::OutcomeOf(Call& call, HookResult result) {
  const auto requeue_after = ReadRequeue(result);
  if (call.overran) {
    result = {DAVIT_CANCELLED,
              MessagePayload("overran reconcileTimeout of " +
                             FormatDuration(context_.options.reconcile_timeout)),
              result.crashed};
  }
  Outcome outcome{.requeue_after = requeue_after.value_or(base::Duration()),
                  .panicked = result.status == DAVIT_PANIC,
                  .crashed = result.crashed,
                  .writes = std::move(call.caller.writes),
                  .limit_write_rate = context_.options.limit_write_rate};
  const bool own_fault = call.overran || result.crashed || outcome.panicked;
  if (call.requeued ||
      (result.status != DAVIT_OK && !own_fault && !call.caller.leader->MayWrite())) {
    outcome.kind = Outcome::Kind::kInterrupted;
    context_.telemetry.log.Write(LogLevel::kInfo, "reconcile cancelled", call.caller.Fields());
  } else if (result.status == DAVIT_OK) {
    outcome.kind = requeue_after ? Outcome::Kind::kRequeue : Outcome::Kind::kDone;
    if (context_.telemetry.log.Enabled(LogLevel::kDebug)) {
      context_.telemetry.log.Write(LogLevel::kDebug, "reconciled",
                                   call.caller.Fields({{"trigger", call.job->trigger.ToString()}}));
    }
  } else {
    outcome.kind =
        result.status == DAVIT_TERMINAL ? Outcome::Kind::kTerminal : Outcome::Kind::kError;
    outcome.message = result.Message();
    Report(call, result);
  }
  return outcome;
}

void Hooks::Report(const Call& call, const HookResult& result) {
  if (result.status == DAVIT_OK || call.skipped()) return;
  const std::uint32_t hook = call.caller.hook;
  const bool panicked = result.status == DAVIT_PANIC;
  context_.telemetry.CountHookFailure(hook, panicked);
  const std::string message =
      std::string(FindHook(hook).name) + (panicked ? " ended in an exception" : " failed");
  observe::LogFields fields = call.caller.Fields({{"error", result.Message()}});
  if (panicked && context_.options.on_panic == OnPanic::kFatal) {
    observe::Logger({{"plugin", context_.options.name}})
        .Fatal(message + ", and onPanic is fatal", fields);
  }
  if (result.status == DAVIT_TERMINAL) fields.emplace_back("terminal", "true");
  context_.telemetry.log.Write(LogLevel::kError, message, fields);
}

void Hooks::ReportOverrun(Call& call) {
  call.overran = true;
  if (call.controller != nullptr) call.controller->CountTimeout();
  context_.telemetry.log.Write(
      LogLevel::kError,
      std::string(FindHook(call.caller.hook).name) + " overran reconcileTimeout and is cancelled",
      call.caller.Fields());
}

}  // namespace davit::plugin

#pragma once

#include <list>
#include <string>

#include "host/base/mutex.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/context/instance_context.h"

namespace davit::plugin {

// Calls one instance's hooks: builds their requests, bounds their time, and logs and counts how
// they end. It has no thread of its own. Thread-safe.
class Hooks {
 public:
  // `context` must outlive it.
  explicit Hooks(InstanceContext& context) : context_(context) {}

  HookResult Start(Runner& runner, const std::string& settings);
  // LEADING, which has a LeaderContext, or NOT_LEADING or STOP.
  HookResult Notify(Runner& runner, std::uint32_t hook, const LeaderContext* leader = nullptr);
  // Calls Done for the notification. True if the plugin asks for a replay of its watch.
  bool Change(Runner& runner, const Notification& notification);
  // Finishes the job, however it ends.
  Outcome Reconcile(Runner& runner, const LeaderContext& leader, size_t controller, const Job& job);
  // `leader` is null in a task for every replica. `stop` cancels the hook.
  HookResult Task(Runner& runner, size_t task, int failures, const LeaderContext* leader,
                  const std::stop_token& stop);
  HookResult Ready(Runner& runner, const std::stop_token& stop);
  // `caller` names the webhook and the key, and `payload` is the hook's request.
  HookResult Webhook(Runner& runner, CallContext caller, const std::string& payload,
                     const std::stop_token& stop);

  // Empty unless a change waits to be given to a handler again.
  std::string HandlerProblem() const;

  // Cancels and reports each hook that has overrun its time, and kills its process if it has one.
  void CancelOverdue();
  // Cancels running and future hooks, and requeues the keys that they hold.
  void Revoke();

 private:
  class Call;

  Outcome RunReconcile(Call& call, size_t controller, const Job& job);
  Outcome OutcomeOf(Call& call, HookResult result);
  void Report(const Call& call, const HookResult& result);
  void ReportOverrun(Call& call);

  InstanceContext& context_;
  mutable base::Mutex mutex_;
  std::string last_change_error_ GUARDED_BY(mutex_);
  bool revoked_ GUARDED_BY(mutex_) = false;
  std::list<Call*> calls_
      GUARDED_BY(mutex_);  // The running hooks, so that the watchdog can cancel them.
};

}  // namespace davit::plugin

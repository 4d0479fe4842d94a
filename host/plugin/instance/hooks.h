#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "host/plugin/abi/runner.h"
#include "host/plugin/instance/services.h"

namespace davit::plugin {

// Calls one instance's hooks: builds their requests, bounds their time, and logs and counts how
// they end. It has no thread of its own. Thread-safe.
class Hooks {
 public:
  // `services` must outlive it.
  explicit Hooks(Services& services) : services_(services) {}

  HookResult Start(Runner& runner, const std::string& settings);
  // LEADING, which has a mandate, or NOT_LEADING or STOP.
  HookResult Notify(Runner& runner, std::uint32_t hook, const Mandate* mandate = nullptr);
  // Calls Done for the notification. True if the plugin asks for a replay of its watch.
  bool Change(Runner& runner, const Notification& notification);
  // Finishes the job, however it ends.
  Outcome Reconcile(Runner& runner, const Mandate& mandate, size_t controller, const Job& job);

  // Cancels and reports each hook that has overrun its time, and kills its process if it has one.
  void CancelOverdue();
  // Cancels every hook, now and from now on, and gives the keys that they hold back to their
  // queues.
  void Revoke();

 private:
  class Call;

  Outcome RunReconcile(Call& call, size_t controller, const Job& job);
  Outcome OutcomeOf(Call& call, HookResult result);
  void Report(const Call& call, const HookResult& result);
  void ReportOverrun(Call& call);

  Services& services_;
  std::mutex mutex_;
  bool revoked_ = false;
  std::list<Call*> calls_;  // The running hooks, so that the watchdog can cancel them.
};

}  // namespace davit::plugin

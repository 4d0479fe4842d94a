#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "host/base/brief_mutex.h"
#include "host/plugin/runner.h"
#include "host/plugin/services.h"

namespace davit::plugin {

// Calls one instance's hooks: builds their requests, bounds their time, and logs and counts how
// they end. It has no thread of its own. Thread-safe.
class Hooks {
 public:
  // `services` must outlive it.
  explicit Hooks(Services& services) : services_(services) {}

  HookResult Start(Runner& runner, const std::string& settings);
  // LEADING, which has a mandate, or NOT_LEADING or STOP.
  HookResult Notify(Runner& runner, std::uint32_t hook,
                    const std::shared_ptr<const Mandate>& mandate = nullptr);
  // Settles the letter. True if the plugin asks for a replay of its watch.
  bool Change(Runner& runner, const Letter& letter);
  // Finishes the job.
  Outcome Reconcile(Runner& runner, size_t controller, const Job& job,
                    const std::shared_ptr<const Mandate>& mandate);

  // Cancels and reports each hook that has overrun its time, and kills its process if it has one.
  void CancelOverdue();
  // Cancels every hook, now and from now on, and gives the keys that they hold back to their
  // queues.
  void Revoke();

 private:
  struct Running;

  HookResult Run(Running& running, std::string payload);
  void Report(const Running& running, const HookResult& result);
  void ReportOverrun(Running& running);
  std::string ReconcileRequest(size_t controller, const Job& job) const;

  Services& services_;
  base::BriefMutex mutex_;
  std::vector<Running*> running_;
  bool revoked_ = false;
};

}  // namespace davit::plugin

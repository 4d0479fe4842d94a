#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "host/plugin/runner.h"
#include "host/plugin/services.h"

namespace davit::plugin {

// Calls one instance's hooks: builds their requests, bounds their time, and logs and counts how
// they end. It has no thread of its own. Thread-safe.
class Hooks {
 private:
  struct Running;

 public:
  // Where one thread runs hooks, one after another. A worker keeps its seat, so that listing a
  // hook takes no lock that other workers use.
  class Seat {
   public:
    // `hooks` and `runner` must outlive it. Without a mandate, its hooks may not write.
    Seat(Hooks& hooks, Runner& runner, std::shared_ptr<const Mandate> mandate = nullptr);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

   private:
    friend class Hooks;

    void RenewCancel();

    Hooks& hooks_;
    Runner& runner_;
    const std::shared_ptr<const Mandate> mandate_;
    std::optional<StopRelay> from_mandate_;

    std::mutex mutex_;         // Taken after that of the hooks.
    std::stop_source cancel_;  // Only the seat's thread replaces it.
    Running* running_ = nullptr;
  };

  // `services` must outlive it.
  explicit Hooks(Services& services) : services_(services) {}

  HookResult Start(Runner& runner, const std::string& settings);
  // LEADING, which has a mandate, or NOT_LEADING or STOP.
  HookResult Notify(Runner& runner, std::uint32_t hook,
                    const std::shared_ptr<const Mandate>& mandate = nullptr);
  // Settles the letter. True if the plugin asks for a replay of its watch.
  bool Change(Runner& runner, const Letter& letter);
  // The seat must have a mandate. The caller must finish the job, unless there is no outcome: then
  // Revoke has done so.
  std::optional<Outcome> Reconcile(Seat& seat, size_t controller, const Job& job);

  // Cancels and reports each hook that has overrun its time, and kills its process if it has one.
  void CancelOverdue();
  // Cancels every hook, now and from now on, and gives the keys that they hold back to their
  // queues.
  void Revoke();

 private:
  HookResult Run(Running& running, const std::string& payload);
  void Report(const Running& running, const HookResult& result);
  void ReportOverrun(Running& running);
  std::string ReconcileRequest(size_t controller, const Job& job) const;

  Services& services_;
  std::atomic<bool> revoked_ = false;
  std::mutex mutex_;
  std::vector<Seat*> seats_;
};

}  // namespace davit::plugin

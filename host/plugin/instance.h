#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "host/plugin/hooks.h"
#include "host/plugin/image.h"
#include "host/plugin/instance_operations.h"
#include "host/plugin/replays.h"
#include "host/plugin/services.h"

namespace davit::plugin {

// All that an instance is made from. A change in any of it takes a new instance.
struct Blueprint {
  Options options;
  std::shared_ptr<const Image> image;
  std::string settings;  // JSON.
  Manifest manifest;
};

// What an instance is doing, apart from its caches.
struct Activity {
  bool started = false;
  bool caught_up = false;  // Its handlers have been given what the caches first held.
  bool leading = false;
  bool draining = false;
  std::string failure;  // Why it cannot start or lead just now.
};

// One run of one plugin with one config. Thread-safe.
//
// A supervisor thread calls every hook but reconcile; workers exist only while it leads. These
// threads own the instance and are never joined, since plugin code may never return.
//
// The order of calls: Launch, Subscribe, Activate, BeginDrain, Retire. The middle two may be left
// out.
class Instance : public std::enable_shared_from_this<Instance> {
 public:
  // Runs the start hook on the instance's thread. `clock` must live as long as the process.
  static std::shared_ptr<Instance> Launch(const Blueprint& blueprint,
                                          const Services::Heritage& heritage,
                                          const base::Clock& clock);
  Instance(const Blueprint& blueprint, const Services::Heritage& heritage,
           const base::Clock& clock);

  // Of the first start hook, once it has returned.
  std::optional<HookResult> first_start() const;

  // From here on changes are collected for it. `predecessor`, if any, is draining.
  void Subscribe(cache::InformerSource& informers, const Instance* predecessor);
  // Lets it handle changes, and lead. It takes over what `predecessor`, now drained or given up,
  // left.
  void Activate(const Instance* predecessor);
  void SetTerm(std::shared_ptr<const election::Term> term);

  // It takes no more work, finishes what it has, and stops.
  void BeginDrain();
  // No reconcile runs, and it can write no more.
  bool idle() const { return idle_; }
  // Its stop hook has returned too.
  bool drained() const { return drained_; }
  // Refuses whatever it still asks, and frees the keys that it holds.
  void Revoke();
  // Revokes it, and lets go of its caches.
  void Retire();

  // Call about once a second.
  void CancelOverdue() { hooks_.CancelOverdue(); }
  // For a standby: drops keys and tombstones that have waited since before `time`.
  void Forget(base::TimePoint time);

  Activity activity() const;
  const Services& services() const { return *services_; }

 private:
  struct Shift;

  void Supervise();
  base::Duration Turn();
  HookResult StartRunner();
  void DropRunner(const std::string& failure);
  void AdjustShift(bool synced);
  void BeginShift(const std::shared_ptr<const election::Term>& term);
  void EndShift();
  void Work(const Shift& shift, size_t controller);
  void Drain();
  void NoteFailure(const std::string& failure);

  const std::shared_ptr<const Image> image_;
  const std::string settings_;
  const std::shared_ptr<Services> services_;
  const base::Logger log_;
  Hooks hooks_;

  // The supervisor's alone.
  Replays replays_;
  int failures_ = 0;
  base::TimePoint started_at_;
  base::TimePoint retry_at_;

  std::atomic<bool> active_ = false;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> idle_ = false;
  std::atomic<bool> drained_ = false;
  std::atomic<bool> caught_up_ = false;
  std::atomic<bool> keys_missing_ = false;  // The queues no longer hold every cached object's keys.
  std::atomic<bool> made_progress_ = false;
  std::atomic<int> workers_ = 0;

  // Only the supervisor changes the first three, so it may read them unlocked.
  mutable std::mutex mutex_;
  std::shared_ptr<Runner> runner_;
  std::shared_ptr<InstanceOperations> own_handle_;
  std::shared_ptr<Shift> shift_;
  std::shared_ptr<const election::Term> term_;
  std::optional<HookResult> first_start_;
  bool started_ = false;
  bool revoked_ = false;
  std::string failure_;
};

}  // namespace davit::plugin

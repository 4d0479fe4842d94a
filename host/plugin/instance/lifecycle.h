#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "host/base/mutex.h"
#include "host/plugin/context/instance_operations.h"
#include "host/plugin/context/replays.h"
#include "host/plugin/instance/leader_contexts.h"
#include "host/plugin/instance/task_pool.h"
#include "host/plugin/instance/webhook_calls.h"
#include "host/plugin/instance/worker_pool.h"

namespace davit::plugin {

// The states of one instance of a plugin, and the hooks that run one at a time.
//
//   kStarting -> kSyncing <-> kStandby <-> kLeading     When the start hook fails or the plugin's
//       ^                                               process ends: kBackoff.
//   kBackoff            any state -> kDraining -> kStopped
//
// With shards, kLeading stands for shard 0. The others are worked on in kStandby too.
//
// Contract:  it has no thread. Only Step changes the state; the other functions make requests, and
//            signal the wakeup of the context so that Step is called again.
// Threading: Step is for one thread. The rest is thread-safe, and works while Step is stuck in a
//            hook.
class Lifecycle {
 public:
  enum class State { kStarting, kBackoff, kSyncing, kStandby, kLeading, kDraining, kStopped };

  struct Status {
    State state = State::kStarting;
    std::optional<HookResult> first_start;  // Once the first start hook has returned.
    std::string failure;                    // Why it cannot start or lead just now.
    bool active = false;
    bool drain_requested = false;
    bool paused = false;
    bool may_write = false;
    bool idle = false;     // It is draining, no reconcile runs, and it can write no more.
    bool drained = false;  // All that is left before its stop hook are calls of its webhooks.
  };

  // Loads the plugin's code. The argument serves the instance's own handle.
  using RunnerFactory =
      std::function<base::Result<std::shared_ptr<Runner>>(std::shared_ptr<OperationSink>)>;

  // `settings` is JSON. `clock` times backoffs and replays, and must outlive it.
  Lifecycle(std::shared_ptr<InstanceContext> context, std::string settings,
            RunnerFactory new_runner, const base::Clock& clock);

  // Runs at most one hook, or two if one fails. Returns how long to wait before the next call.
  base::Duration Step();

  // Until this is called, only the first start hook runs.
  void Activate();
  // A shard whose term is left out is drained.
  void SetTerms(election::Terms terms);
  // Whether it may still write under `term`. Once false for one that is left out, it stays so.
  bool Uses(const election::Term& term) const { return leaders_.Uses(term); }
  // While paused, it acts as on a standby. Its right to write ends within this call.
  void SetPaused(bool paused);
  // An empty key stands for all.
  void RequestReconcile(const std::string& key);
  // Drops the keys and tombstones that have waited since before `time`, but not those it works on.
  void Forget(base::TimePoint time);
  // It takes no more work, finishes what it has, and stops.
  void BeginDrain();
  // Like BeginDrain, but also cancels the plugin's calls and requeues the keys that it holds.
  void Revoke();

  Status status() const;
  Hooks& hooks() { return hooks_; }
  const Hooks& hooks() const { return hooks_; }
  WorkerPool& workers() { return workers_; }
  TaskPool& tasks() { return tasks_; }
  const TaskPool& tasks() const { return tasks_; }
  WebhookCalls& webhooks() { return webhooks_; }

 private:
  struct Requests {
    bool active = false;
    bool drain = false;
    bool revoked = false;
    bool paused = false;
    std::optional<base::TimePoint> resumed_at;
    std::set<std::string> reconcile;
    std::optional<base::TimePoint> forget_before;
  };

  base::Duration Advance(const Requests& requests);
  void Start();
  base::Duration Restart();
  base::Duration Run(const Requests& requests);
  void FollowTerms(bool synced);
  void StartLeading();
  void StartOtherShards();
  void StartWorkers(base::ShardBits shards);
  void StopLeading();
  base::Duration Drain();

  void DropRunner(const std::string& failure);
  void BackOff(const std::string& failure);
  void SetState(State state);
  void SetFailure(std::string failure);
  void Request(const std::function<void(Requests&)>& change);

  const std::shared_ptr<InstanceContext> context_;
  const std::string settings_;
  const RunnerFactory new_runner_;
  const base::Clock& clock_;
  const observe::Logger log_;
  Hooks hooks_;
  WorkerPool workers_;
  LeaderContexts leaders_;
  TaskPool tasks_;
  WebhookCalls webhooks_;

  // For Step only.
  Replays replays_;
  int failures_ = 0;
  base::TimePoint started_at_;
  base::TimePoint retry_at_;
  bool tasks_started_ = false;    // Those for every replica, on this runner.
  base::ShardBits keys_missing_;  // The queues no longer hold every cached object's keys of these.
  std::shared_ptr<LeaderContext> leader_;  // That of shard 0, from the leading hook on.
  std::optional<std::stop_callback<std::function<void()>>> on_leadership_end_;

  mutable base::Mutex mutex_;
  Requests requests_ GUARDED_BY(mutex_);
  // Only Step changes these, so it may read them without the lock.
  Status status_;
  std::shared_ptr<Runner> runner_;
  std::shared_ptr<InstanceOperations> own_handle_;
};

}  // namespace davit::plugin

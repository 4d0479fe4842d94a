#pragma once

#include <condition_variable>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/instance/hooks.h"

namespace davit::plugin {

// Runs an instance's tasks and its readiness check, which counts as the last task. Like the
// workers, each has a thread for as long as the instance lives. Thread-safe.
class TaskPool {
 public:
  // A readiness check that takes longer counts as failing until it returns.
  static constexpr std::chrono::seconds kLongestCheck{10};

  // The order to run one task until it is finished or cancelled.
  struct Assignment {
    std::shared_ptr<Runner> runner;
    std::shared_ptr<const LeaderContext> leader;  // Null in a task for every replica.
    std::stop_token cancelled;
  };

  // In messages for people.
  struct Health {
    std::string not_ready;              // Empty if the check passes, or there is none.
    std::vector<std::string> failures;  // Of the tasks that wait to run again.
  };

  // Both must outlive it. The wakeup of `context` is signalled when a task ends.
  TaskPool(InstanceContext& context, Hooks& hooks);

  size_t size() const { return size_; }
  // The body of the thread of the task at that position. Returns after Close.
  void Work(size_t task);
  // The two steps of Work, without its wait. Each assignment needs one call of Run.
  std::optional<Assignment> TryTake(size_t task);
  void Run(size_t task, Assignment assignment);

  // Starts the leader's tasks or, if `leader` is null, those for every replica.
  void Assign(const std::shared_ptr<Runner>& runner,
              const std::shared_ptr<const LeaderContext>& leader);
  // Cancels all that were assigned so far.
  void Cancel();
  // Also those that are assigned later.
  void Close();

  // Whether no task runs.
  bool idle() const;
  bool RunsLeadersTask() const;
  Health health() const;

 private:
  struct Slot {
    std::optional<Assignment> next;
    std::string failure;
  };

  void RunTask(size_t task, const Assignment& assignment, const std::stop_token& stop);
  void CheckReadiness(Runner& runner, base::Duration period, const std::stop_token& stop);
  void SetFailure(size_t task, std::string failure);

  InstanceContext& context_;
  Hooks& hooks_;
  const size_t size_;

  mutable base::Mutex mutex_;
  std::condition_variable assigned_;
  std::vector<Slot> slots_ GUARDED_BY(mutex_);
  std::stop_source cancel_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
  int running_ GUARDED_BY(mutex_) = 0;
  int running_for_leader_ GUARDED_BY(mutex_) = 0;
  std::optional<std::string> check_failure_ GUARDED_BY(mutex_);  // Empty text: it has passed.
  std::optional<base::TimePoint> check_began_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

#include "host/plugin/instance/task_pool.h"

#include <utility>

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

constexpr queue::Backoff kBackoff{250ms, 1min};

}  // namespace

TaskPool::TaskPool(InstanceContext& context, Hooks& hooks)
    : context_(context),
      hooks_(hooks),
      size_(context.manifest.tasks.size() + (context.manifest.readiness_period ? 1 : 0)),
      slots_(size_) {}

void TaskPool::Work(size_t task) {
  while (true) {
    base::MutexLock lock(mutex_);
    assigned_.wait(lock, [&]() REQUIRES(mutex_) { return closed_ || slots_[task].next; });
    if (closed_) return;
    lock.unlock();
    if (auto assignment = TryTake(task)) Run(task, std::move(*assignment));
  }
}

std::optional<TaskPool::Assignment> TaskPool::TryTake(size_t task) {
  const base::MutexLock lock(mutex_);
  auto assignment = std::exchange(slots_[task].next, std::nullopt);
  if (assignment) ++running_;
  if (assignment && assignment->leader) ++running_for_leader_;
  return assignment;
}

void TaskPool::Run(size_t task, Assignment assignment) {
  {
    const std::stop_source stop;
    const StopRelay from_pool(assignment.cancelled, stop);
    const StopRelay from_leader(assignment.leader ? assignment.leader->ended() : std::stop_token(),
                                stop);
    if (task < context_.manifest.tasks.size()) {
      RunTask(task, assignment, stop.get_token());
    } else {
      CheckReadiness(*assignment.runner, context_.manifest.readiness_period.value_or(0s),
                     stop.get_token());
    }
  }
  const bool for_leader = assignment.leader != nullptr;
  assignment = {};
  const base::MutexLock lock(mutex_);
  --running_;
  if (for_leader) --running_for_leader_;
  context_.wakeup.Signal();
}

void TaskPool::Assign(const std::shared_ptr<Runner>& runner,
                      const std::shared_ptr<const LeaderContext>& leader) {
  const std::vector<TaskSpec>& tasks = context_.manifest.tasks;
  const base::MutexLock lock(mutex_);
  for (size_t i = 0; i < size_ && !closed_; ++i) {
    const bool every_replica = i == tasks.size() || tasks[i].every_replica;
    if (every_replica == (leader == nullptr))
      slots_[i].next = {runner, leader, cancel_.get_token()};
  }
  assigned_.notify_all();
}

void TaskPool::Cancel() {
  base::MutexLock lock(mutex_);
  std::stop_source assigned = std::exchange(cancel_, {});
  // They are freed outside the lock, since they may hold the last reference to a runner.
  const std::vector<Slot> dropped = std::exchange(slots_, std::vector<Slot>(size_));
  check_failure_.reset();
  lock.unlock();
  assigned.request_stop();
}

void TaskPool::Close() {
  {
    const base::MutexLock lock(mutex_);
    closed_ = true;
    assigned_.notify_all();
  }
  Cancel();
}

bool TaskPool::idle() const {
  const base::MutexLock lock(mutex_);
  return running_ == 0;
}

bool TaskPool::RunsLeadersTask() const {
  const base::MutexLock lock(mutex_);
  return running_for_leader_ > 0;
}

TaskPool::Health TaskPool::health() const {
  Health health;
  const base::MutexLock lock(mutex_);
  for (const Slot& slot : slots_) {
    if (!slot.failure.empty()) health.failures.push_back(slot.failure);
  }
  if (check_began_ && context_.clock.Now() - *check_began_ > kLongestCheck) {
    health.not_ready = "its readiness check does not return";
  } else if (context_.manifest.readiness_period) {
    health.not_ready = check_failure_.value_or("its readiness check has not passed yet");
  }
  return health;
}

void TaskPool::RunTask(size_t task, const Assignment& assignment, const std::stop_token& stop) {
  const base::Clock& clock = context_.clock;
  for (int failures = 0; !stop.stop_requested(); ++failures) {
    const base::TimePoint began = clock.Now();
    const HookResult result =
        hooks_.Task(*assignment.runner, task, failures, assignment.leader.get(), stop);
    if (result.status == DAVIT_OK || result.crashed) return;
    if (clock.Now() - began > kBackoff.longest) failures = 0;
    SetFailure(task,
               "its task " + context_.manifest.tasks[task].name + " failed: " + result.Message());
    clock.SleepFor(queue::RetryDelay(failures, kBackoff), stop);
    SetFailure(task, "");
  }
}

void TaskPool::CheckReadiness(Runner& runner, base::Duration period, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    base::MutexLock lock(mutex_);
    check_began_ = context_.clock.Now();
    lock.unlock();
    const HookResult result = hooks_.Ready(runner, stop);
    const bool passed = result.status == DAVIT_OK;
    const std::string failure = passed ? "" : "its readiness check fails: " + result.Message();
    lock.lock();
    check_began_.reset();
    if (stop.stop_requested() || result.crashed) return;
    const bool passed_before = std::exchange(check_failure_, failure).value_or("").empty();
    lock.unlock();
    if (passed != passed_before) {
      context_.telemetry.log.Write(passed ? observe::LogLevel::kInfo : observe::LogLevel::kWarn,
                                   passed ? "its readiness check passes" : failure, {});
    }
    context_.clock.SleepFor(period, stop);
  }
}

void TaskPool::SetFailure(size_t task, std::string failure) {
  const base::MutexLock lock(mutex_);
  slots_[task].failure = std::move(failure);
}

}  // namespace davit::plugin

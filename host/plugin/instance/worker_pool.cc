#include "host/plugin/instance/worker_pool.h"

namespace davit::plugin {

void WorkerPool::Work(size_t controller) {
  std::uint64_t finished = 0;
  const auto has_new_assignment = [&]() REQUIRES(mutex_) {
    return assignment_ && assignments_ != finished;
  };
  base::MutexLock lock(mutex_);
  while (assigned_.wait(lock, closed_.get_token(), has_new_assignment) &&
         !closed_.stop_requested()) {
    auto assignment = assignment_;
    finished = assignments_;
    ++working_;
    lock.unlock();
    Reconcile(*assignment, controller);
    assignment.reset();
    lock.lock();
    --working_;
    context_.wakeup.Signal();
  }
}

void WorkerPool::Assign(std::shared_ptr<const Assignment> assignment) {
  const base::MutexLock lock(mutex_);
  assignment_.swap(assignment);
  ++assignments_;
  assigned_.notify_all();
}

std::shared_ptr<const WorkerPool::Assignment> WorkerPool::assignment() const {
  const base::MutexLock lock(mutex_);
  return assignment_;
}

bool WorkerPool::idle() const {
  const base::MutexLock lock(mutex_);
  return working_ == 0;
}

void WorkerPool::Reconcile(const Assignment& assignment, size_t controller) {
  const auto& [leader, runner] = assignment;
  const std::stop_source stop;
  const StopRelay from_leader(leader->ended(), stop);
  const StopRelay from_pool(closed_.get_token(), stop);
  Controller& queue = *context_.retained.controllers[controller];
  while (leader->MayWrite() && !runner->death()) {
    const std::optional<Job> job = queue.Take(stop.get_token());
    if (!job) return;
    const Outcome outcome = hooks_.Reconcile(*runner, *leader, controller, *job);
    if (!outcome.crashed && outcome.kind != Outcome::Kind::kInterrupted) made_progress_ = true;
  }
}

}  // namespace davit::plugin

#include "host/plugin/instance/worker_pool.h"

#include <algorithm>

namespace davit::plugin {
namespace {

bool MayWrite(const std::shared_ptr<const LeaderContext>& leader) {
  return leader && leader->MayWrite();
}

std::function<bool(std::string_view)> FilterOf(const WorkerPool::Assignment& assignment) {
  if (assignment.leaders.size() == 1) return nullptr;
  return [leaders = assignment.leaders](std::string_view key) {
    return MayWrite(leaders[base::ShardOf(key, leaders.size())]);
  };
}

}  // namespace

void WorkerPool::Work(size_t controller) {
  std::uint64_t finished = 0;
  base::MutexLock lock(mutex_);
  while (true) {
    assigned_.wait(lock, [&]() REQUIRES(mutex_) {
      return closed_ || (assignment_ && assignments_ != finished);
    });
    if (closed_) return;
    auto assignment = assignment_;
    const std::stop_token withdrawn = withdrawn_.get_token();
    finished = assignments_;
    ++working_;
    lock.unlock();
    Reconcile(*assignment, withdrawn, controller);
    assignment.reset();
    lock.lock();
    --working_;
    context_.wakeup.Signal();
  }
}

void WorkerPool::Assign(Assignment assignment) {
  Withdraw();
  // The old one is freed outside the lock, since it may hold the last reference to a runner.
  std::shared_ptr<const Assignment> other;
  const base::MutexLock lock(mutex_);
  // After Close, the controllers may belong to a successor.
  if (!closed_) {
    for (const auto& queue : context_.retained.controllers) queue->SetFilter(FilterOf(assignment));
    if (std::ranges::any_of(assignment.leaders, MayWrite)) {
      other = std::make_shared<Assignment>(std::move(assignment));
    }
    withdrawn_ = {};
  }
  assignment_.swap(other);
  ++assignments_;
  assigned_.notify_all();
}

std::shared_ptr<const WorkerPool::Assignment> WorkerPool::assignment() const {
  const base::MutexLock lock(mutex_);
  return assignment_;
}

void WorkerPool::Close() {
  {
    const base::MutexLock lock(mutex_);
    closed_ = true;
    assigned_.notify_all();
  }
  Withdraw();
}

bool WorkerPool::idle() const {
  const base::MutexLock lock(mutex_);
  return working_ == 0;
}

void WorkerPool::Withdraw() {
  base::MutexLock lock(mutex_);
  std::stop_source withdrawn = withdrawn_;
  lock.unlock();
  withdrawn.request_stop();
}

void WorkerPool::Reconcile(const Assignment& assignment, const std::stop_token& withdrawn,
                           size_t controller) {
  const auto& [leaders, runner] = assignment;
  const std::stop_source stop;
  const StopRelay from_pool(withdrawn, stop);
  // With more shards, the queue's filter holds back the keys of one that has ended.
  const StopRelay from_leader(leaders.size() == 1 ? leaders[0]->ended() : std::stop_token(), stop);
  Controller& queue = *context_.retained.controllers[controller];
  while (std::ranges::any_of(leaders, MayWrite) && !runner->death()) {
    const std::optional<Job> job = queue.Take(stop.get_token());
    if (!job) return;
    const LeaderContext& leader = *leaders[base::ShardOf(job->key(), leaders.size())];
    const Outcome outcome = hooks_.Reconcile(*runner, leader, controller, *job);
    if (!outcome.crashed && outcome.kind != Outcome::Kind::kInterrupted) made_progress_ = true;
  }
}

}  // namespace davit::plugin

#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <stop_token>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/instance/hooks.h"

namespace davit::plugin {

// The loop of an instance's worker threads. They live as long as the instance and sleep while it
// does not lead, so that leading never depends on being able to start a thread. Thread-safe.
class WorkerPool {
 public:
  struct Assignment {
    // One for each shard, and null for those that are not worked on. Without shards there is one.
    std::vector<std::shared_ptr<const LeaderContext>> leaders;
    std::shared_ptr<Runner> runner;
  };

  // Both must outlive it. The wakeup of `context` is signalled when a worker stops working.
  WorkerPool(InstanceContext& context, Hooks& hooks) : context_(context), hooks_(hooks) {}

  // The body of one worker of the controller at that position. Returns after Close.
  void Work(size_t controller);

  // Workers reconcile the keys of a shard until its LeaderContext ends or the runner dies. Once
  // this returns, they take no key of any other shard. For one thread at a time.
  void Assign(Assignment assignment);
  // Null if no shard is worked on.
  std::shared_ptr<const Assignment> assignment() const;
  // Workers finish the keys that they hold, and take no more.
  void Close();

  // Whether no worker holds a key, or can take one.
  bool idle() const;
  // Whether a reconcile has ended without a crash since the last call.
  bool TakeProgress() { return made_progress_.exchange(false); }

 private:
  // Ends the workers' waits for a key.
  void Withdraw();
  void Reconcile(const Assignment& assignment, const std::stop_token& withdrawn, size_t controller);

  InstanceContext& context_;
  Hooks& hooks_;
  std::atomic<bool> made_progress_ = false;

  mutable base::Mutex mutex_;
  std::condition_variable assigned_;
  bool closed_ GUARDED_BY(mutex_) = false;
  std::stop_source withdrawn_ GUARDED_BY(mutex_);  // Of `assignment_`.
  std::shared_ptr<const Assignment> assignment_ GUARDED_BY(mutex_);
  std::uint64_t assignments_ GUARDED_BY(mutex_) = 0;
  int working_ GUARDED_BY(mutex_) = 0;
};

}  // namespace davit::plugin

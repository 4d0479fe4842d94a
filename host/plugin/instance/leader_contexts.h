#pragma once

#include <memory>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/instance/worker_pool.h"

namespace davit::plugin {

// An instance's right to write for each of its shards. A plugin without shards has one.
//
// Threading: the first group of functions is thread-safe, and the second for the lifecycle's Step.
class LeaderContexts {
 public:
  // Both must outlive it.
  LeaderContexts(InstanceContext& context, WorkerPool& workers)
      : context_(context), workers_(workers) {}

  // A shard whose term is left out is drained.
  void Offer(election::Terms terms);
  // While paused, none begins.
  void SetPaused(bool paused);
  // Drains all, and none begins again.
  void Close();
  void EndAll();
  // Whether anything may still write under `term`, or shard 0 is winding down.
  bool Uses(const election::Term& term) const;
  // For any shard.
  bool MayWrite() const;

  // Ends those that are drained, and takes those that have ended from the workers. True if the
  // number of shards has changed.
  bool Tidy(const std::shared_ptr<Runner>& runner);
  size_t count() const { return slots_.size(); }
  bool CanBegin(size_t shard) const;
  // Null unless CanBegin.
  std::shared_ptr<LeaderContext> Begin(size_t shard);
  // Call when the hooks and tasks of shard 0 have returned.
  void FinishLeading();
  // Gives the workers those that have begun.
  void Assign(std::shared_ptr<Runner> runner);
  // Until the first of the terms ends, unless it is extended.
  base::Duration Remaining() const;

 private:
  struct Slot {
    std::shared_ptr<const election::Term> term;
    std::shared_ptr<LeaderContext> leader;
    bool draining = false;
  };

  bool IsOffered(size_t shard) const REQUIRES(mutex_);
  bool IsFree(size_t shard) const REQUIRES(mutex_);
  void EndDrained();

  InstanceContext& context_;
  WorkerPool& workers_;

  mutable base::Mutex mutex_;
  election::Terms offered_ GUARDED_BY(mutex_) = election::Terms(1);
  std::shared_ptr<const election::Term> leading_ GUARDED_BY(mutex_);  // Until FinishLeading.
  bool paused_ GUARDED_BY(mutex_) = false;
  bool closed_ GUARDED_BY(mutex_) = false;
  std::vector<Slot> slots_;  // Only Step changes these, so it may read them without the lock.
};

}  // namespace davit::plugin

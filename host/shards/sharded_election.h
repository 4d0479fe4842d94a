#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "host/shards/replica.h"
#include "host/shards/status.h"

namespace davit::shards {

// The election of the leader and, once its Lease has a layout, of each shard's holder. Until then
// it has no thread and no watch of its own. It gives all terms to the registry. Thread-safe.
class ShardedElection final : public election::Election, private election::AnnotationListener {
 public:
  // The references must outlive it.
  struct Dependencies {
    Cluster cluster;
    reload::Registry& registry;
    std::shared_ptr<observe::MetricSet> metrics;
    // Its BeforeWrite confirms commands, so it is called only when all replicas obey the last.
    election::AnnotationListener& commands;
    std::string last_command_annotation;
    std::function<base::Duration()> longest_drain;
  };

  explicit ShardedElection(Dependencies dependencies);
  ~ShardedElection() override;

  election::LeaderStatus status() const override { return election_->status(); }
  void RenewNow() override { election_->RenewNow(); }
  // Also drains the shards, and releases each as soon as it can.
  void StopContending() override;
  void Release(base::Duration timeout) override;

  // Makes a leader renew at once if its layout has changed. Call it after a reload.
  void PublishLayout();
  Status shard_status() const;

 private:
  void OnSeen(const election::Annotations& annotations) override;
  void BeforeWrite(election::Annotations& annotations) override;

  void Run(const std::stop_token& stop);
  Replica::Input TakeInput();
  void SetReport(Replica::Report report);
  void StopThread();

  const Dependencies dependencies_;
  reload::Registry& registry_;
  LayoutPublisher publisher_;
  base::Wakeup wakeup_;
  base::Wakeup thread_ended_;
  std::optional<Replica> replica_;  // For the thread only, while it runs.

  mutable base::Mutex mutex_;
  election::Annotations annotations_ GUARDED_BY(mutex_);  // As last seen.
  Replica::Input input_ GUARDED_BY(mutex_);
  Replica::Report report_ GUARDED_BY(mutex_);
  std::string obeyed_by_all_ GUARDED_BY(mutex_);
  Layout next_layout_ GUARDED_BY(mutex_);
  std::jthread thread_ GUARDED_BY(mutex_);
  std::unique_ptr<election::Election> election_;
};

}  // namespace davit::shards

#pragma once

#include <optional>
#include <set>
#include <string>

#include "host/shards/cleanup.h"
#include "host/shards/local_plugins.h"
#include "host/shards/membership.h"
#include "host/shards/rebalancer.h"

namespace davit::shards {

// What one replica does while there are shards. It has no thread.
//
// Threading: not synchronized.
class Replica {
 public:
  struct Input {
    bool leaving = false;
    bool main_seen = false;    // The election has seen the main Lease since the last step.
    bool main_edited = false;  // Its annotations have changed.
    std::string obeyed_command;
    base::Duration longest_drain{};
  };

  // As of the last step.
  struct Report {
    View view;
    reload::ShardTerms terms;
    std::set<std::string> held_back;  // See Rebalancer.
    std::string problem;
  };

  // All must outlive it. `wakeup` is signalled when a step is due early.
  Replica(const Cluster& cluster, reload::Registry& registry, LayoutPublisher& publisher,
          observe::MetricSet& metrics, base::Wakeup& wakeup);

  // Returns how long to wait before the next.
  base::Duration Step(const Input& input, const std::stop_token& stop);
  Report report() const;
  bool HasLeft() const { return !membership_.announced() && holder_.empty(); }
  // Call once the main Lease is released. The last replica ends its reservation.
  void Finish(base::Duration timeout);

 private:
  void Exchange(const Input& input, Round& round);
  void ReadMain(Round& round);
  void Claim(const std::vector<ShardId>& shards, Round& round);
  std::string FindProblem() const;

  const Cluster& cluster_;
  reload::Registry& registry_;
  LeaseCache cache_;
  MainLease main_;
  Membership membership_;
  RunnablePlugins plugins_;
  ShardHolder holder_;
  Rebalancer rebalancer_;
  Cleanup cleanup_;

  View view_;
  bool main_due_ = true;
  std::string request_problem_;
  base::TimePoint retry_at_ = base::TimePoint::min();
};

}  // namespace davit::shards

#include "host/shards/replica.h"

#include <algorithm>

namespace davit::shards {

using namespace std::chrono_literals;

Replica::Replica(const Cluster& cluster, reload::Registry& registry, LayoutPublisher& publisher,
                 observe::MetricSet& metrics, base::Wakeup& wakeup)
    : cluster_(cluster),
      registry_(registry),
      cache_(cluster, wakeup),
      main_(cluster),
      membership_(cluster),
      holder_(cluster, main_.reading(), registry, metrics),
      rebalancer_(cluster, holder_),
      cleanup_(cluster, publisher) {}

base::Duration Replica::Step(const Input& input, const std::stop_token& stop) {
  view_ = cache_.Read();
  const Reading& main = main_.reading();
  const bool limit_is_near = main.limit < view_.now + cluster_.settings.renew_deadline;
  main_due_ = main_due_ || input.main_edited || (input.main_seen && limit_is_near) ||
              view_.now >= main.sent + cluster_.renew_period();
  holder_.SetLongestDrain(input.longest_drain);
  if (view_.now >= retry_at_) {
    Round round({.timeout = std::max<base::Duration>(cluster_.settings.renew_deadline / 2, 1s),
                 .cancel = stop});
    Exchange(input, round);
    request_problem_ = round.problem();
    if (!request_problem_.empty()) {
      retry_at_ = view_.now + std::min(cluster_.settings.retry_period, cluster_.renew_period() / 2);
    }
  } else {
    holder_.FollowTerms();
  }
  // Neither the end of a drain nor a plugin's state wakes it.
  return std::min<base::Duration>(holder_.IsDraining() ? 20ms : 250ms, cluster_.renew_period() / 2);
}

Replica::Report Replica::report() const {
  return {view_, holder_.terms(), rebalancer_.held_back(), FindProblem()};
}

void Replica::Finish(base::Duration timeout) {
  constexpr int kMostRequests = 5;
  Round round({.timeout = timeout / kMostRequests});
  main_.EndReservation(
      round, [&] { return ListIfReleased(cluster_, "", cache_.Read(), round).has_value(); });
}

void Replica::Exchange(const Input& input, Round& round) {
  // Before a newcomer announces itself, so that it can date the renewal that the leader then makes.
  if (main_due_) ReadMain(round);
  const Reading& main = main_.reading();
  const bool can_take_shards =
      main.reserved && view_.now < main.limit && view_.replicas.contains(cluster_.identity);
  Layout runnable = plugins_.Update(registry_, view_.now);
  if (!membership_.StaysCandidate(can_take_shards) || input.leaving) runnable.clear();
  if (input.leaving) {
    membership_.Leave(round);
  } else if (membership_.announced() || view_.synced) {
    membership_.Announce(runnable, input.obeyed_command, round);
  }
  holder_.Renew(view_, round);

  holder_.DrainUnwanted(runnable);
  MissedDeletes deletes(registry_, view_, cluster_.identity);
  std::vector<ShardId> claims;
  if (can_take_shards && !runnable.empty()) {
    claims = rebalancer_.Plan(main.layout, view_, deletes);
  }
  holder_.FollowTerms();
  holder_.ReleaseDrained(deletes, round);
  Claim(claims, round);
  if (holder_.AwaitsReading()) ReadMain(round);
  holder_.FollowTerms();
  if (!input.leaving) cleanup_.Run(view_, main_, round);
}

void Replica::ReadMain(Round& round) { main_due_ = !main_.Read(round); }

void Replica::Claim(const std::vector<ShardId>& shards, Round& round) {
  for (const ShardId& shard : shards) {
    // The rest must wait for the next renewals.
    if (cluster_.clock.Now() > view_.now + cluster_.renew_period()) return;
    holder_.Claim(shard, view_.Find(shard), round);
  }
}

std::string Replica::FindProblem() const {
  if (!request_problem_.empty()) return request_problem_;
  if (std::string problem = cache_.status().problem.message; !problem.empty()) return problem;
  if (membership_.HasGivenWay() && !view_.replicas.contains(cluster_.identity)) {
    return "the watch of the Leases delivers nothing";
  }
  const Reading& main = main_.reading();
  return main.reserved || main.layout.empty() ? ""
                                              : "the leader has not reserved its Lease for shards";
}

}  // namespace davit::shards

#include "host/shards/membership.h"

namespace davit::shards {

void Membership::Announce(const Layout& runnable, const std::string& obeyed_command,
                          const View& view, Round& round) {
  const bool seen = view.replicas.contains(cluster_.identity);
  if (seen) unseen_since_.reset();
  const election::Annotations annotations = {{kRunnableAnnotation, FormatLayout(runnable)},
                                             {kObeyedAnnotation, obeyed_command}};
  const base::TimePoint now = cluster_.clock.Now();
  if (announced_ == annotations && now < renew_at_) return;
  const auto written =
      round.Send([&](const auto& options) { return lease_.Claim(options, annotations); });
  if (!written) return unseen_since_.reset();
  announced_ = annotations;
  renew_at_ = now + cluster_.renew_period();
  if (!seen && !unseen_since_) unseen_since_ = now;
}

void Membership::Leave(Round& round) {
  if (!std::exchange(announced_, std::nullopt)) return;
  // If that fails, the Lease expires.
  static_cast<void>(round.Send([&](const auto& options) { return lease_.Delete(options); }));
}

bool Membership::IsWatchStale(const View& view) const {
  return unseen_since_ && !view.replicas.contains(cluster_.identity) &&
         view.now - *unseen_since_ > cluster_.settings.lease_duration;
}

}  // namespace davit::shards

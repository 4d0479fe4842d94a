#include "host/shards/membership.h"

namespace davit::shards {

bool Membership::StaysCandidate(bool can_take_shards) {
  const base::TimePoint now = cluster_.clock.Now();
  // It is also overdue in a process that was frozen.
  const bool in_outage = !renewing_ || now > renew_at_ + cluster_.renew_period();
  if (can_take_shards || in_outage) excused_until_ = now + cluster_.settings.lease_duration;
  candidate_ = can_take_shards || (candidate_ && now < excused_until_);
  return candidate_;
}

void Membership::Announce(const Layout& runnable, const std::string& obeyed_command, Round& round) {
  const election::Annotations annotations = {{kRunnableAnnotation, FormatLayout(runnable)},
                                             {kObeyedAnnotation, obeyed_command}};
  const base::TimePoint now = cluster_.clock.Now();
  if (announced_ == annotations && now < renew_at_) return;
  renewing_ = static_cast<bool>(
      round.Send([&](const auto& options) { return lease_.Claim(options, annotations); }));
  if (!renewing_) return;
  announced_ = annotations;
  renew_at_ = now + cluster_.renew_period();
}

void Membership::Leave(Round& round) {
  if (!std::exchange(announced_, std::nullopt)) return;
  // If that fails, the Lease expires.
  static_cast<void>(round.Send([&](const auto& options) { return lease_.Delete(options); }));
}

}  // namespace davit::shards

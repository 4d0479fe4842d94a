#include "host/shards/shard_holder.h"

#include <algorithm>

namespace davit::shards {
namespace {

observe::Logger LogOf(const ShardId& shard) {
  return observe::Logger({{"plugin", shard.plugin}, {"shard", shard.index}});
}

bool IsConflict(const base::Status& status) { return !status && status.error().code == 409; }

}  // namespace

ShardHolder::~ShardHolder() {
  for (auto& [shard, held] : held_) {
    if (held.term) held.term->End();
  }
  registry_.SetShardTerms({});
}

void ShardHolder::Claim(const ShardId& shard, const SeenLease* seen, Round& round) {
  const bool exists = seen != nullptr && !seen->deleted;
  Held held{.lease = {cluster_, cluster_.ShardLeaseName(shard), cluster_.LabelsOf(shard.plugin),
                      exists ? std::optional(seen->lease) : std::nullopt},
            .count = CountOf(main_.layout, shard.plugin)};
  if (Write(held, round)) held_.emplace(shard, std::move(held));
}

void ShardHolder::Renew(const View& view, Round& round) {
  for (auto entry = held_.begin(); entry != held_.end();) {
    auto& [shard, held] = *entry;
    const SeenLease* const seen = view.Find(shard);
    const bool disputed = seen != nullptr && (seen->deleted || seen->holder() != cluster_.identity);
    const bool due = disputed || cluster_.clock.Now() >= held.sent + cluster_.renew_period();
    if (due && IsConflict(Write(held, round))) {
      CutTermShort(shard, held, "its Lease no longer names this host");
      entry = held_.erase(entry);
    } else {
      // At once, since the other renewals can take long.
      if (held.term) FollowTerm(shard, held);
      ++entry;
    }
  }
}

void ShardHolder::FollowTerms() {
  for (auto& [shard, held] : held_) FollowTerm(shard, held);
  registry_.SetShardTerms(TermsIf(/*with_draining=*/false));
}

void ShardHolder::Drain(const ShardId& shard) {
  Held& held = held_.at(shard);
  if (!held.drain_until) held.drain_until = cluster_.clock.Now() + longest_drain_;
}

void ShardHolder::DrainUnwanted(const Layout& runnable) {
  for (const auto& [shard, held] : held_) {
    if (!main_.Allows(shard.plugin, held.count) || CountOf(runnable, shard.plugin) < held.count) {
      Drain(shard);
    }
  }
}

void ShardHolder::ReleaseDrained(MissedDeletes& deletes, Round& round) {
  for (auto entry = held_.begin(); entry != held_.end();) {
    auto& [shard, held] = *entry;
    const bool drained = held.drain_until && cluster_.clock.Now() >= held.release_after &&
                         !(held.term && registry_.Uses(*held.term));
    entry = drained && Release(shard, held, deletes, round) ? held_.erase(entry) : std::next(entry);
  }
}

bool ShardHolder::Keeps(const ShardId& shard) const {
  const auto found = held_.find(shard);
  return found != held_.end() && !found->second.drain_until;
}

bool ShardHolder::IsDraining() const {
  return std::ranges::any_of(
      held_, [](const auto& entry) { return entry.second.drain_until.has_value(); });
}

bool ShardHolder::AwaitsReading() const {
  return std::ranges::any_of(held_, [&](const auto& entry) {
    const Held& held = entry.second;
    return !held.term && !held.drain_until && main_.sent < held.replied;
  });
}

base::Status ShardHolder::Write(Held& held, Round& round) {
  const base::TimePoint sent = cluster_.clock.Now();
  base::Status written = round.Send([&](const auto& options) {
    return held.lease.Claim(options, {{kMissedDeletesAnnotation, ""}});
  });
  if (written) {
    held.sent = sent;
    held.replied = cluster_.clock.Now();
  }
  return written;
}

bool ShardHolder::Release(const ShardId& shard, Held& held, MissedDeletes& deletes, Round& round) {
  if (held.term) std::exchange(held.term, nullptr)->End();
  const bool missed = deletes.AreIn(shard, held.count);
  const auto released = round.Send([&](const auto& options) {
    return held.lease.Release(options, {{kMissedDeletesAnnotation, missed ? "true" : ""}});
  });
  if (released && missed) {
    LogOf(shard).Warn("released a shard with deletes that a newer replica has not seen");
  } else if (released) {
    LogOf(shard).Info("released a shard");
  }
  const bool expired = cluster_.clock.Now() >= held.sent + cluster_.settings.lease_duration;
  return released || IsConflict(released) || expired;
}

void ShardHolder::FollowTerm(const ShardId& shard, Held& held) {
  const base::TimePoint now = cluster_.clock.Now();
  const bool allowed = main_.Allows(shard.plugin, held.count);
  if (allowed) held.limit = main_.limit;
  const base::TimePoint deadline =
      std::min(held.sent + cluster_.settings.renew_deadline, held.limit);
  if (!held.term) {
    if (held.drain_until || !allowed || !main_.has_holder || main_.sent < held.replied ||
        now >= deadline) {
      return;
    }
    held.term = std::make_shared<election::Term>(cluster_.clock, deadline);
    LogOf(shard).Info("acquired a shard");
    metrics_
        .Counter("davit_shards_acquired_total", "Terms of shards that this host has begun.",
                 {{"plugin", shard.plugin}})
        .Increment();
  } else if (!main_.reserved) {
    CutTermShort(shard, held, "the leader knows nothing of shards");
  } else if (held.drain_until && now >= *held.drain_until) {
    CutTermShort(shard, held, "it did not drain within shutdownTimeout");
  } else if (!held.term->Extend(deadline)) {
    CutTermShort(shard, held,
                 now < held.limit ? "its Lease was not renewed within renewDeadline"
                                  : "the main Lease has not allowed it for too long");
  }
}

void ShardHolder::CutTermShort(const ShardId& shard, Held& held, std::string_view cause) {
  if (!held.term) return;
  std::exchange(held.term, nullptr)->End();
  LogOf(shard).Warn("lost a shard", {{"cause", cause}});
  // A write that is on its way gets as long to arrive as when a Lease expires.
  held.release_after =
      cluster_.clock.Now() + cluster_.settings.lease_duration - cluster_.settings.renew_deadline;
}

reload::ShardTerms ShardHolder::TermsIf(bool with_draining) const {
  reload::ShardTerms all;
  for (const auto& [plugin, count] : main_.layout) {
    if (count != kChanging && main_.reserved) all[plugin].resize(count);
  }
  for (const auto& [shard, held] : held_) {
    if (!held.term || (held.drain_until && !with_draining)) continue;
    election::Terms& terms = all.try_emplace(shard.plugin, held.count).first->second;
    if (terms.size() == held.count) terms[shard.index] = held.term;
  }
  return all;
}

}  // namespace davit::shards

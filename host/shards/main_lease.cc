#include "host/shards/main_lease.h"

#include <algorithm>

#include "host/election/reservation.h"

namespace davit::shards {

MainLease::MainLease(const Cluster& cluster) : cluster_(cluster) {
  for (const auto& [name, name_space] : cluster.settings.Leases()) {
    sources_.push_back({{cluster.api, name_space, name}});
  }
}

bool MainLease::Read(Round& round) {
  Reading reading{.reserved = true,
                  .has_holder = true,
                  .sent = cluster_.clock.Now(),
                  .limit = base::TimePoint::max()};
  for (Source& source : sources_) {
    auto lease = round.Send([&](const auto& options) { return source.client.Get(options); });
    if (!lease) return false;
    if (source.lease && source.lease->record() != lease->record()) {
      source.renewed_after = source.read_at;
    }
    const election::LeaseRecord record = RecordFor(*lease, cluster_.main_lease());
    reading.layout = LayoutIn(lease->annotations());
    reading.reserved = reading.reserved && IsReserved(*lease, cluster_.main_lease());
    reading.has_holder = reading.has_holder && !record.holder.empty();
    reading.limit = std::min(
        reading.limit, source.renewed_after + (election::kReservedDurations - 1) * record.duration);
    if (reading.reserved)
      longest_duration_ = std::max<base::Duration>(longest_duration_, record.duration);
    source.lease = std::move(*lease);
    source.read_at = reading.sent;
  }
  reading_ = std::move(reading);
  return true;
}

// A replica that takes a shard after that check reads the Lease next. It then finds no holder or no
// reservation, and begins no term; or a new holder has written, and the write here conflicts.
void MainLease::EndReservation(Round& round, const std::function<bool()>& no_shard_is_held) {
  const auto is_released = [&](const Source& source) {
    return source.lease && RecordFor(*source.lease, cluster_.main_lease()).holder.empty();
  };
  if (!Read(round) || !reading_.reserved || !std::ranges::all_of(sources_, is_released) ||
      !no_shard_is_held()) {
    return;
  }
  for (Source& source : sources_) {
    const auto release = [&](const net::CallOptions& options) {
      election::Annotations annotations = source.lease->annotations();
      annotations.erase(election::kLayoutAnnotation);
      annotations.erase(election::kReservedAnnotation);
      return source.client.Update(source.lease->With(annotations),
                                  ReleasedRecord(source.lease->record(), cluster_.clock), options);
    };
    if (!round.Send(release)) return;
  }
}

}  // namespace davit::shards

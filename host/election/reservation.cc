#include "host/election/reservation.h"

namespace davit::election {
namespace {

// The holder of a reserved Lease that is released.
constexpr const char* kNoHolder = "reserved-for-shards";

std::string ReservationOf(const LeaseName& owner, const std::string& holder) {
  return owner.name_space + "/" + owner.name + " " + holder;
}

}  // namespace

bool IsReserved(const Lease& lease, const LeaseName& owner) {
  return lease.annotations()[kReservedAnnotation] == ReservationOf(owner, lease.record().holder);
}

LeaseRecord RecordFor(const Lease& lease, const LeaseName& owner) {
  LeaseRecord record = lease.record();
  if (!IsReserved(lease, owner)) return record;
  if (record.holder == kNoHolder) record.holder.clear();
  record.duration /= kReservedDurations;
  return record;
}

void Reserve(const LeaseName& owner, LeaseRecord& record, Annotations& annotations) {
  if (record.holder.empty()) record.holder = kNoHolder;
  record.duration *= kReservedDurations;
  annotations[kReservedAnnotation] = ReservationOf(owner, record.holder);
}

}  // namespace davit::election

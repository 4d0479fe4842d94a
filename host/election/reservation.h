// A candidate that knows nothing of shards would reconcile every key once it leads. So while there
// are shards, the Lease is reserved: to such a candidate it never looks released, and it seems to
// last three times as long. That leaves the shards' terms time to end, and they need not end when
// one replica merely takes over from another.
#pragma once

#include "host/election/lease.h"

namespace davit::election {

// The layout of the shards. A Lease that has it is reserved with each renewal.
inline constexpr const char* kLayoutAnnotation = "davit.dev/shards";
// "NAMESPACE/NAME HOLDER". Any other holder keeps the annotation, but does not match it.
inline constexpr const char* kReservedAnnotation = "davit.dev/reserved";
inline constexpr int kReservedDurations = 3;

// `owner` is the hosts' own Lease, which differs from `lease` under leaderElection.alsoHold.
bool IsReserved(const Lease& lease, const LeaseName& owner);
// The record as it was before Reserve.
LeaseRecord RecordFor(const Lease& lease, const LeaseName& owner);
// Changes what is about to be written.
void Reserve(const LeaseName& owner, LeaseRecord& record, Annotations& annotations);

}  // namespace davit::election

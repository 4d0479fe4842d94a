#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "davit/json.h"

namespace davit::test {

// An audit policy that keeps the bodies that CheckWrites needs.
Json WitnessPolicy();

struct Verdict {
  int sharded_writes = 0;
  int unsharded_writes = 0;
  std::vector<std::string> faults;
};

// Holds each of shard-probe's writes against the Leases, with the API server's audit log as the
// only source. Each host process must be a user of its own.
Verdict CheckWrites(const std::string& audit_log, std::chrono::seconds renew_deadline);

}  // namespace davit::test

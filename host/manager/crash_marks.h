#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "host/election/election.h"
#include "host/election/lease_client.h"

namespace davit::manager {

// The SHA-256 of the file that crashed a host, by the plugin's name.
using CrashMarks = std::map<std::string, std::string>;

CrashMarks CrashMarksIn(const election::Annotations& lease_annotations);

// Puts the crash marks in `state_dir` on the Lease, where the other replicas see them, and takes
// off those that were deleted there since. Returns all that the Lease then has, or nothing if the
// call must be repeated. Each mark is put there once, so that an operator can remove it.
std::optional<CrashMarks> ShareCrashMarks(const std::string& state_dir,
                                          election::LeaseClient& lease);

}  // namespace davit::manager

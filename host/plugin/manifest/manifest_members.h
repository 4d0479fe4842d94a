#pragma once

#include <string>
#include <vector>

#include "host/plugin/abi/payload.h"

namespace davit::plugin {

// A warning for each member of a manifest, at any level, that is unknown or repeated. Throws a
// base::StatusError if a list is malformed.
std::vector<std::string> IgnoredMembers(const Payload& manifest);

}  // namespace davit::plugin

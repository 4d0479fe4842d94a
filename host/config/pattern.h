#pragma once

#include <string>
#include <string_view>

#include "host/base/result.h"

namespace davit::config {

// Whether the regular expression matches somewhere in `text`, as for JSON Schema's "pattern". A
// malformed pattern, or a match that would take too long, is an error.
base::Result<bool> MatchesPattern(const std::string& pattern, std::string_view text);

}  // namespace davit::config

#pragma once

#include <string>
#include <string_view>

#include "host/base/clock.h"
#include "host/base/result.h"

namespace davit::base {

// Go's syntax: an optional sign, then numbers with the units ns, us, ms, s, m and h, as in "1m30s"
// or "1.5h". Only "0" may go without a unit. The error's message does not repeat `text`.
Result<Duration> ParseDuration(std::string_view text);

// The shortest of "1h30m", "2m", "1.5s", "500ms" and so on that ParseDuration reads back exactly.
std::string FormatDuration(Duration duration);

}  // namespace davit::base

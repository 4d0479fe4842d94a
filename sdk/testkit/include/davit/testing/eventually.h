#pragma once

#include <chrono>
#include <functional>

namespace davit::testing {

using Duration = std::chrono::milliseconds;

// Long enough for a loaded machine. A passing test never waits that long.
inline constexpr Duration kPatience = std::chrono::seconds(90);

// Asks `condition` until it holds; false if it never did. A davit::Error out of it, such as
// NotFound for an object that is yet to come, means "not yet"; the last one is printed on failure.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition, Duration timeout = kPatience);

}  // namespace davit::testing

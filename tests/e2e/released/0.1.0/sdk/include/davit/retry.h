#pragma once

#include <ctime>

#include "davit/error.h"

namespace davit {

// Runs `attempt` again, 10 ms later, while it throws Conflict; the last Conflict is passed on.
// `attempt` must read the object afresh, with Client::GetLive, or it fails the same way each time.
template <typename Attempt>
auto RetryOnConflict(Attempt attempt, int attempts = 5) {
  constexpr timespec kPause{.tv_sec = 0, .tv_nsec = 10'000'000};
  while (true) {
    try {
      return attempt();
    } catch (const Conflict&) {
      if (--attempts <= 0) throw;
    }
    nanosleep(&kPause, nullptr);
  }
}

}  // namespace davit

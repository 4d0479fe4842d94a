#pragma once

#include <functional>

#include "host/election/election.h"
#include "host/reload/registry.h"

namespace davit::manager {

// Stops contending, drains every instance, and releases the Lease if none can still write, all
// within `timeout`. `election` may be null. `wait_for_progress` is as in reload::Dependencies.
void Shutdown(reload::Registry& registry, election::Election* election, base::Duration timeout,
              const base::Clock& clock,
              const std::function<void(base::Duration)>& wait_for_progress);

}  // namespace davit::manager

#pragma once

#include <functional>

#include "host/election/election.h"
#include "host/reload/registry.h"

namespace davit::manager {

// Stops contending, drains every instance, and releases the Lease if none can still write, all
// within `timeout`. `election` may be null. `wait_for_progress` is as in reload::Dependencies.
// `stop_serving` runs after the release, and must let go of the instances that are held for their
// webhooks by the time that it is given.
void Shutdown(
    reload::Registry& registry, election::Election* election, base::Duration timeout,
    const base::Clock& clock, const std::function<void(base::Duration)>& wait_for_progress,
    const std::function<void(base::TimePoint)>& stop_serving = [](base::TimePoint) {});

}  // namespace davit::manager

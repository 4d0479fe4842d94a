#include "host/manager/shutdown.h"

#include <algorithm>

namespace davit::manager {

void Shutdown(reload::Registry& registry, election::Election* election, base::Duration timeout,
              const base::Clock& clock,
              const std::function<void(base::Duration)>& wait_for_progress,
              const std::function<void(base::TimePoint)>& stop_serving) {
  using namespace std::chrono_literals;
  observe::Logger().Info("stopping");
  // For releasing the Lease and exiting.
  const base::Duration reserve = std::min<base::Duration>(timeout / 5, 2s);
  const base::TimePoint drain_until = clock.Now() + timeout - reserve;
  if (election != nullptr) election->StopContending();
  registry.Close();
  const auto instances = registry.instances();
  for (const auto& instance : instances) instance->lifecycle().BeginDrain();

  const auto wait_until_all = [&](bool (plugin::Instance::*done)() const) {
    while (!std::ranges::all_of(instances, done) && clock.Now() < drain_until) {
      for (const auto& instance : instances) instance->lifecycle().hooks().CancelOverdue();
      wait_for_progress(std::min<base::Duration>(1s, drain_until - clock.Now()));
    }
  };
  wait_until_all(&plugin::Instance::drained);
  const auto is_idle = [](const auto& instance) { return instance->status().idle; };
  if (election != nullptr && std::ranges::all_of(instances, is_idle)) {
    election->Release(std::min<base::Duration>(drain_until + reserve / 2 - clock.Now(), 5s));
  } else if (election != nullptr && registry.leading()) {
    observe::Logger().Warn("work is still running, so the Lease is left to expire");
  }
  stop_serving(drain_until - reserve);
  wait_until_all(&plugin::Instance::stopped);
  for (const auto& instance : instances) {
    if (instance->stopped()) continue;
    observe::Logger().Warn("it did not stop within shutdownTimeout",
                           {{"plugin", instance->name()}});
  }
  observe::Logger().Info("stopped");
}

}  // namespace davit::manager

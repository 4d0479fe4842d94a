#include "host/manager/plugin_status.h"

#include <fmt/core.h>

#include "host/base/text.h"

namespace davit::manager {

PluginStatus StatusOf(const plugin::Instance& instance, bool overdue) {
  const plugin::Activity activity = instance.activity();
  if (activity.draining) return {PluginState::kDraining, "finishing its running reconciles"};
  if (!activity.failure.empty()) return {PluginState::kFailed, activity.failure};
  if (!activity.started) return {PluginState::kStarting, "its start hook is running"};

  std::vector<std::string> causes;
  std::vector<std::string> remarks;
  bool refused = false;
  for (const auto& watch : instance.services().watches) {
    const auto subscription = watch->subscription();
    const auto status = subscription ? subscription->status() : cache::SubscriptionStatus();
    const std::string& problem = status.problem.message;
    if (status.synced || watch->spec().optional) {
      if (!problem.empty()) remarks.push_back(problem);
      continue;
    }
    refused = refused || status.problem.blocking;
    causes.push_back(
        fmt::format("the cache of {} is not synced: {}", watch->spec().key.resource.FullName(),
                    problem.empty() ? "the server has not finished its answer" : problem));
  }
  if (!causes.empty()) {
    return {refused || overdue ? PluginState::kWaiting : PluginState::kStarting,
            base::Join(causes, "; ")};
  }
  if (!activity.caught_up) return {PluginState::kStarting, "handling what the caches hold"};
  return {activity.leading ? PluginState::kRunning : PluginState::kStandby,
          base::Join(remarks, "; ")};
}

}  // namespace davit::manager

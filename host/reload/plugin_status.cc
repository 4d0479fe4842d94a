#include "host/reload/plugin_status.h"

#include "host/base/text.h"
#include "host/plugin/instance/handover.h"

namespace davit::reload {

PluginStatus StatusOf(const plugin::Instance& instance, bool overdue) {
  using State = plugin::Lifecycle::State;
  const plugin::Lifecycle::Status now = instance.status();
  if (now.drain_requested) return {PluginState::kDraining, "finishing its running reconciles"};
  if (!now.failure.empty()) return {PluginState::kFailed, now.failure};
  if (!now.active || now.state == State::kStarting) {
    return {PluginState::kStarting, "its start hook is running"};
  }

  std::vector<std::string> causes;
  std::vector<std::string> remarks;
  bool refused = false;
  for (const auto& watch : instance.context().watches) {
    const auto subscription = watch->subscription();
    const auto status = subscription ? subscription->status() : cache::SubscriptionStatus();
    const std::string& problem = status.problem.message;
    if (status.synced || watch->spec().optional) {
      if (!problem.empty()) remarks.push_back(problem);
      continue;
    }
    refused = refused || status.problem.blocking;
    causes.push_back(plugin::DescribeUnsynced(watch->spec(), status));
  }
  if (!causes.empty()) {
    return {refused || overdue ? PluginState::kWaiting : PluginState::kStarting,
            base::Join(causes, "; ")};
  }
  if (now.state == State::kSyncing)
    return {PluginState::kStarting, "handling what the caches hold"};
  return {now.may_write ? PluginState::kRunning : PluginState::kStandby, base::Join(remarks, "; ")};
}

}  // namespace davit::reload

#include "host/reload/plugin_status.h"

#include "host/base/text.h"

namespace davit::reload {

PluginStatus StatusOf(const plugin::Instance& instance, bool overdue) {
  using State = plugin::Lifecycle::State;
  const plugin::Lifecycle::Status now = instance.status();
  if (now.drained) return {PluginState::kDraining, "serving its webhooks until they are removed"};
  if (now.drain_requested) return {PluginState::kDraining, "finishing its running reconciles"};
  if (!now.failure.empty()) return {PluginState::kFailed, now.failure};
  if (!now.active || now.state == State::kStarting) {
    return {PluginState::kStarting, "its start hook is running"};
  }

  const plugin::CacheHealth caches = instance.cache_health();
  if (!caches.unsynced.empty()) {
    return {caches.refused || overdue ? PluginState::kWaiting : PluginState::kStarting,
            base::Join(caches.unsynced, "; ")};
  }
  if (now.state == State::kSyncing)
    return {PluginState::kStarting, "handling what the caches hold"};
  auto [not_ready, remarks] = instance.task_health();
  if (!not_ready.empty()) remarks.insert(remarks.begin(), not_ready);
  if (std::string problem = instance.handler_problem(); !problem.empty())
    remarks.push_back(std::move(problem));
  remarks.insert(remarks.end(), caches.problems.begin(), caches.problems.end());
  // A plugin may have added a thousand watches.
  constexpr size_t kMaxRemarks = 10;
  if (const size_t count = remarks.size(); count > kMaxRemarks) {
    remarks.resize(kMaxRemarks);
    remarks.push_back("and " + std::to_string(count - kMaxRemarks) + " more");
  }
  const PluginState unpaused = now.may_write ? PluginState::kRunning : PluginState::kStandby;
  return {now.paused ? PluginState::kPaused : unpaused, base::Join(remarks, "; "),
          not_ready.empty()};
}

}  // namespace davit::reload

#include "host/shards/local_plugins.h"

#include <utility>

namespace davit::shards {

Layout ConfiguredLayout(const reload::Registry& registry) {
  Layout layout;
  for (const auto& [name, skipped] : registry.skipped())
    layout[name] = skipped.config.options.shards;
  for (const auto& [name, entry] : registry.entries()) {
    layout[name] = entry.plugin->config.options.shards;
  }
  std::erase_if(layout, [](const auto& entry) { return entry.second == 0; });
  return layout;
}

Layout RunnablePlugins::Update(const reload::Registry& registry, base::TimePoint now) {
  using enum reload::PluginState;
  const auto earlier = std::exchange(last_working_, {});
  Layout runnable;
  for (const auto& [name, entry] : registry.entries()) {
    const reload::PluginState state = reload::StatusOf(entry, now).state;
    const bool works = state == kStandby || state == kRunning || state == kPaused;
    if (!works && !earlier.contains(name)) continue;
    const base::TimePoint last = state == kFailed || state == kWaiting ? earlier.at(name) : now;
    if (now - last > kLongestFailure) continue;
    last_working_[name] = last;
    runnable[name] = entry.plugin->manifest.shardable ? base::kMaxShards : 1;
  }
  return runnable;
}

}  // namespace davit::shards

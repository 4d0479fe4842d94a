#include "host/endpoints/snapshot.h"

#include <algorithm>

namespace davit::endpoints {

void Snapshot::AddSkipped(const reload::Skipped& skipped) {
  const config::PluginConfig& config = skipped.config;
  const auto name_of = [](const PluginSnapshot& plugin) {
    return plugin.loaded->config.options.name;
  };
  const auto place = std::ranges::lower_bound(plugins, config.options.name, {}, name_of);
  if (place != plugins.end() && name_of(*place) == config.options.name) {
    place->pending_upgrade = {"unknown", reload::PendingUpgrade::Reason::kNotLoaded, skipped.cause};
    return;
  }
  const auto no_file = std::make_shared<plugin::PluginBinary>();
  const auto state =
      skipped.pulling ? reload::PluginState::kStarting : reload::PluginState::kFailed;
  // A reload's pull must not take a serving host out of its Service.
  plugins.insert(
      place,
      {.loaded = std::make_shared<reload::LoadedPlugin>(reload::LoadedPlugin{config, no_file}),
       .status = {state, skipped.cause},
       .start_returned = !(skipped.pulling && skipped.since_start)});
}

const shards::PluginStatus* Snapshot::ShardsOf(const PluginSnapshot& plugin) const {
  const auto found = shards.plugins.find(plugin.loaded->config.options.name);
  return found != shards.plugins.end() ? &found->second : nullptr;
}

size_t Snapshot::CacheBytesOf(const std::string& plugin) const {
  size_t bytes = 0;
  for (const cache::InformerStatus& cache : caches) {
    if (std::ranges::count(cache.subscribers, plugin) != 0) bytes += cache.bytes;
  }
  return bytes;
}

}  // namespace davit::endpoints

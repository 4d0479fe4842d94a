#include "host/shards/status.h"

#include <fmt/core.h>

namespace davit::shards {
namespace {

std::string MessageOf(const std::string& plugin, const Layout& configured, const Layout& published,
                      const Replica::Report& report) {
  const size_t count = CountOf(published, plugin);
  if (!published.contains(plugin)) {
    return "the leader has not published its shards: it has another config, or is an older Davit";
  }
  if (count == kChanging)
    return "its number of shards is changing: the leader must see that no old one is held";
  if (count != CountOf(configured, plugin)) {
    return fmt::format("the leader has published shards: {}, and this host's config has {}", count,
                       CountOf(configured, plugin));
  }
  return report.held_back.contains(plugin)
             ? "this host keeps more than its share until it has reconciled some deleted objects"
             : "";
}

}  // namespace

Status StatusOf(const Layout& configured, const Layout& published, const Replica::Report& report) {
  Layout counts = configured;
  for (const auto& [plugin, count] : published) {
    counts[plugin] = count != kChanging ? count : CountOf(configured, plugin);
  }
  Status status{.problem = report.problem};
  for (const auto& [name, count] : counts) {
    PluginStatus& plugin = status.plugins[name];
    plugin.count = count;
    plugin.message = MessageOf(name, configured, published, report);
    for (ShardId shard{name}; shard.index < count; ++shard.index) {
      plugin.holders.push_back(report.view.HolderOf(shard));
    }
    const auto terms = report.terms.find(name);
    for (size_t i = 0; terms != report.terms.end() && i < terms->second.size(); ++i) {
      plugin.held[i] = terms->second[i] && terms->second[i]->MayWrite();
    }
  }
  return status;
}

}  // namespace davit::shards

#include <fmt/core.h>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/manager/plugin_loader.h"

namespace davit::cli {

int Check(const std::string& config) {
  const manager::HostConfig host = manager::LoadConfig(config);
  const std::vector<manager::LoadedPlugin> loaded = manager::LoadPlugins(host);
  std::vector<Row> rows;
  rows.reserve(host.plugins.size());
  for (const manager::LoadedPlugin& plugin : loaded) {
    rows.push_back({plugin.config.options.name, plugin.manifest.version, plugin.image->path});
  }
  for (const manager::PluginConfig& plugin : host.plugins) {
    if (!plugin.enabled) rows.push_back({plugin.options.name, "", "disabled, and so not checked"});
  }
  Print(fmt::format("{} is valid, with {} plugin{} enabled.\n{}", base::Printable(config),
                    loaded.size(), loaded.size() == 1 ? "" : "s", FormatTable(rows, "  ")));
  return 0;
}

}  // namespace davit::cli

#include <fmt/core.h>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/reload/plugin_loader.h"

namespace davit::cli {

int Check(const std::string& config) {
  const config::HostConfig host = config::LoadConfig(config);
  const std::vector<reload::LoadedPlugin> loaded = reload::LoadPlugins(host);
  std::vector<Row> rows;
  rows.reserve(host.plugins.size());
  for (const reload::LoadedPlugin& plugin : loaded) {
    rows.push_back({plugin.config.options.name, plugin.manifest.version, plugin.binary->path});
  }
  for (const config::PluginConfig& plugin : host.plugins) {
    if (!plugin.enabled) rows.push_back({plugin.options.name, "", "disabled, and so not checked"});
  }
  Print(fmt::format("{} is valid, with {} plugin{} enabled.\n{}", base::Printable(config),
                    loaded.size(), loaded.size() == 1 ? "" : "s", FormatTable(rows, "  ")));
  return 0;
}

}  // namespace davit::cli

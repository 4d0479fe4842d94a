#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/observe/log.h"
#include "host/reload/plugin_loader.h"
#include "host/schema/builtin.h"
#include "host/schema/crd.h"
#include "host/schema/paths.h"

namespace davit::cli {
namespace {

// Those of the plugin's own CRDs, and the built-in ones.
std::vector<schema::Kind> KnownKinds(const plugin::Manifest& manifest, const observe::Logger& log) {
  std::vector<schema::Kind> kinds = schema::BuiltinKinds();
  for (const plugin::Crd& crd : manifest.crds) {
    try {
      std::ranges::move(schema::ReadCrdKinds(yaml::YamlNode::Parse(crd.json, crd.name,
                                                                   yaml::YamlDialect::kDocuments)),
                        std::back_inserter(kinds));
    } catch (const base::StatusError& error) {
      log.Warn("its CRD has a mistake", {{"cause", error.what()}});
    }
  }
  return kinds;
}

// Only a warning, since the cluster may be newer than the table of built-in kinds.
void WarnOfUnknownFields(const reload::LoadedPlugin& plugin) {
  const observe::Logger log({{"plugin", plugin.config.options.name}});
  const std::vector<schema::Kind> kinds = KnownKinds(plugin.manifest, log);
  for (const plugin::WatchSpec& watch : plugin.manifest.watches) {
    const auto kind = std::ranges::find(kinds, watch.key.resource, &schema::Kind::resource);
    if (kind == kinds.end()) continue;
    for (const cache::FieldPath& path : watch.fields.paths()) {
      if (path.empty() || path[0] == "apiVersion" || path[0] == "kind") continue;
      const auto resolved = schema::ResolvePath(*kind->schema, path);
      if (resolved && *resolved == path) continue;
      log.Warn("a watch declares a field that its kind does not have",
               {{"kind", kind->FullName()},
                {"field", schema::FormatPath(path)},
                {"cause", resolved ? "it steps through a list; did you mean " +
                                         schema::FormatPath(*resolved) + "?"
                                   : resolved.error().message}});
    }
  }
}

}  // namespace

int Check(const CheckArguments& arguments) {
  const std::string& config = arguments.config;
  const config::HostConfig host = config::LoadConfig(config);
  const std::vector<reload::LoadedPlugin> loaded = reload::LoadPlugins(host);
  reload::CheckWebhooks(host, loaded);
  std::vector<Row> rows;
  rows.reserve(host.plugins.size());
  for (const reload::LoadedPlugin& plugin : loaded) {
    WarnOfUnknownFields(plugin);
    if (arguments.start) reload::TryStarting(plugin);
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

#include <fmt/core.h>

#include <map>

#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/reload/plugin_loader.h"
#include "host/yaml/yaml_writer.h"

namespace davit::cli {

int Crds(const std::string& config) {
  struct Carried {
    std::string plugin;
    std::string yaml;
  };
  std::map<std::string, Carried> by_name;
  for (const reload::LoadedPlugin& loaded : reload::LoadPlugins(config::LoadConfig(config))) {
    for (const plugin::Crd& crd : loaded.manifest.crds) {
      const Carried carried{loaded.config.options.name,
                            yaml::ToYaml(json::JsonView::Trusted(crd.json))};
      const Carried& first = by_name.try_emplace(crd.name, carried).first->second;
      if (first.yaml == carried.yaml) continue;
      throw base::InvalidInput(
          fmt::format("the plugins {} and {} carry different definitions of {}", first.plugin,
                      carried.plugin, crd.name));
    }
  }
  std::string text;
  for (const auto& [name, carried] : by_name) text += "---\n" + carried.yaml;
  Print(text.empty() ? "# The enabled plugins carry no CRD.\n" : text);
  return 0;
}

}  // namespace davit::cli

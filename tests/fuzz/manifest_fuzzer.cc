#include <set>
#include <string>

#include "host/config/settings_schema.h"
#include "host/plugin/manifest/manifest.h"
#include "host/plugin/manifest/permissions.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

void CheckAccess(const plugin::Manifest& manifest) {
  const std::set<plugin::ResourceAttributes> granted = plugin::AccessOf(manifest);
  Require(plugin::Minimal(granted) == granted, "no grant covers another");
  for (const plugin::ResourceAttributes& access : granted) {
    const std::string rule = access.group + access.resource + access.subresource + access.verb;
    Require(manifest.abi_level >= 2 || rule.find('*') == std::string::npos,
            "no grant of level 1 is a wildcard");
  }
  for (const plugin::WatchSpec& watch : manifest.watches) {
    for (const auto& [resource, name_space, labels, fields] : watch.Keys()) {
      Require(plugin::Allows(granted, {name_space, resource.group, resource.plural, "",
                                       fields.SelectedName(), "watch"}),
              "a plugin may watch what it declares");
    }
  }
}

void CheckSchema(std::string_view text) {
  const auto schema = json::JsonView::Parse(text);
  Require(schema && schema->is_object(), "a schema is a JSON object");
  const base::Status checked = config::CheckSchema(*schema);
  Require(checked || checked.error().message.starts_with("configSchema"),
          "a schema's refusal names the place");
}

}  // namespace

void Fuzz(std::string_view input) {
  const auto manifest = plugin::ParseManifest(input);
  if (!manifest) return Require(!manifest.error().message.empty(), "a refusal has a cause");
  Require(static_cast<bool>(json::JsonView::Parse(input)), "a manifest is JSON");
  for (const plugin::WatchSpec& watch : manifest->watches) {
    Require(watch.resync == base::Duration() || watch.resync >= std::chrono::seconds(1),
            "a resync is off or at least a second");
    for (const plugin::TriggerSpec& trigger : watch.triggers) {
      Require(trigger.controller < manifest->controllers.size(), "a trigger has a controller");
    }
  }
  CheckAccess(*manifest);
  if (!manifest->config_schema.empty()) CheckSchema(manifest->config_schema);
}

}  // namespace davit::test

#include <fmt/core.h>

#include <algorithm>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/cli/rules.h"
#include "host/json/json_writer.h"
#include "host/reload/plugin_loader.h"

namespace davit::cli {
namespace {

using json::JsonView;

std::string TypeOf(JsonView schema) {
  if (schema["enum"].exists()) return base::Join(PlainTexts(schema["enum"]), "|");
  if (schema["format"].exists()) return schema["format"].String();
  if (schema["items"].exists()) return "list of " + TypeOf(schema["items"]);
  if (const JsonView values = schema["additionalProperties"]; values.is_object()) {
    return "map of " + TypeOf(values);
  }
  return schema["type"].exists() ? schema["type"].String() : "any";
}

void AddSettings(JsonView schema, const std::string& prefix, std::vector<Row>& rows) {
  const std::vector<std::string> required = PlainTexts(schema["required"]);
  for (const auto& [key, property] : schema["properties"].Members()) {
    const std::string name = prefix + key.String();
    const bool is_required = std::ranges::count(required, key.String()) != 0;
    // An object's defaults are shown in the rows of its properties.
    const JsonView fallback = property["properties"].exists() ? JsonView() : property["default"];
    rows.push_back({name, TypeOf(property),
                    is_required ? "(required)" : std::string(fallback.text()),
                    property["description"].String()});
    AddSettings(property, name + ".", rows);
    AddSettings(property["items"], name + "[].", rows);
  }
}

std::vector<std::string> FieldNames(const plugin::WatchSpec& watch) {
  std::vector<std::string> names;
  for (const cache::FieldPath& path : watch.fields.paths()) {
    names.push_back(path.empty() ? "(whole object)" : base::Join(path, "."));
  }
  return names;
}

template <typename Spec>
std::vector<std::string> NamesOf(const std::vector<Spec>& specs) {
  std::vector<std::string> names(specs.size());
  std::ranges::transform(specs, names.begin(), &Spec::name);
  return names;
}

std::vector<std::string> WebhookPaths(const plugin::Manifest& manifest) {
  std::vector<std::string> paths(manifest.webhooks.size());
  std::ranges::transform(manifest.webhooks, paths.begin(),
                         [&](const auto& webhook) { return webhook.Path(manifest.name); });
  return paths;
}

std::string Section(std::string_view title, const std::vector<Row>& header_and_rows) {
  if (header_and_rows.size() == 1) return fmt::format("\n{}: none\n", title);
  return fmt::format("\n{}:\n{}", title, FormatTable(header_and_rows, "  "));
}

std::string FormatBehaviour(const plugin::Manifest& manifest) {
  std::vector<Row> watches = {{"RESOURCE", "NAMESPACE", "LABELS", "SELECTOR", "FIELDS"}};
  for (const plugin::WatchSpec& watch : manifest.watches) {
    watches.push_back({watch.key.resource.FullName() + (watch.optional ? " (optional)" : ""),
                       watch.key.name_space + base::Join(watch.namespaces),
                       watch.key.labels.ToString(), watch.key.fields.ToString(),
                       base::Join(FieldNames(watch))});
  }
  std::vector<Row> rules = {{"RESOURCE", "GROUP", "NAMESPACE", "NAME", "VERBS"}};
  for (const Rule& rule : RulesOf(plugin::AccessOf(manifest))) {
    rules.push_back(
        {rule.resource, rule.group, rule.name_space, rule.name, base::Join(rule.verbs)});
  }
  std::vector<Row> facts = {{"Controllers:", base::Join(NamesOf(manifest.controllers))},
                            {"Metrics:", base::Join(NamesOf(manifest.metrics))},
                            {"Outbound HTTP:", manifest.http ? "yes" : "no"},
                            {"Shardable:", manifest.shardable ? "yes" : "no"}};
  if (!manifest.tasks.empty()) facts.push_back({"Tasks:", base::Join(NamesOf(manifest.tasks))});
  if (!manifest.crds.empty()) facts.push_back({"CRDs:", base::Join(NamesOf(manifest.crds))});
  if (!manifest.webhooks.empty())
    facts.push_back({"Webhooks:", base::Join(WebhookPaths(manifest))});
  return "\nWith the default settings:\n" + FormatTable(facts, "  ") + Section("Watches", watches) +
         Section("Permissions", rules);
}

std::string FormatText(const reload::InspectedPlugin& inspected) {
  const plugin::Manifest& manifest = inspected.manifest;
  std::vector<Row> settings = {{"NAME", "TYPE", "DEFAULT", "DESCRIPTION"}};
  AddSettings(JsonView::Trusted(manifest.config_schema), "", settings);
  return FormatTable({{"Name:", manifest.name},
                      {"Version:", manifest.version},
                      {"Description:", manifest.description},
                      {"File:", inspected.file},
                      {"SHA-256:", inspected.sha256}}) +
         Section("Settings", settings) +
         (inspected.has_defaults ? FormatBehaviour(manifest)
                                 : "\nIts watches and permissions depend on its settings: `davit "
                                   "rbac` prints the permissions for a config.\n");
}

void WriteBehaviour(const plugin::Manifest& manifest, json::JsonWriter& out) {
  out.ArrayMember("controllers", NamesOf(manifest.controllers));
  out.ArrayMember("metrics", NamesOf(manifest.metrics)).Member("http", manifest.http);
  out.ArrayMember("tasks", NamesOf(manifest.tasks)).ArrayMember("crds", NamesOf(manifest.crds));
  out.ArrayMember("webhooks", WebhookPaths(manifest)).Member("shardable", manifest.shardable);
  out.Member("abiLevel", manifest.abi_level).Key("watches").BeginArray();
  for (const plugin::WatchSpec& watch : manifest.watches) {
    const auto& [resource, name_space, labels, fields] = watch.key;
    out.BeginObject().Member("group", resource.group).Member("version", resource.version);
    out.Member("resource", resource.plural).Member("namespace", name_space);
    out.Member("labelSelector", labels.ToString()).Member("fieldSelector", fields.ToString());
    out.Member("optional", watch.optional);
    if (!watch.namespaces.empty()) out.ArrayMember("namespaces", watch.namespaces);
    if (!watch.fields.IsWhole()) out.ArrayMember("fields", FieldNames(watch));
    out.EndObject();
  }
  out.EndArray().Key("permissions").BeginArray();
  for (const Rule& rule : RulesOf(plugin::AccessOf(manifest))) {
    out.BeginObject().Member("group", rule.group).Member("resource", rule.resource);
    out.Member("namespace", rule.name_space).Member("name", rule.name);
    out.ArrayMember("verbs", rule.verbs).EndObject();
  }
  out.EndArray();
}

std::string FormatJson(const reload::InspectedPlugin& inspected) {
  const plugin::Manifest& manifest = inspected.manifest;
  json::JsonWriter out;
  out.BeginObject().Member("name", manifest.name).Member("version", manifest.version);
  out.Member("description", manifest.description);
  out.Member("file", inspected.file).Member("sha256", inspected.sha256);
  if (!manifest.config_schema.empty()) out.Key("configSchema").Raw(manifest.config_schema);
  if (inspected.has_defaults) WriteBehaviour(manifest, out);
  const std::string json = out.EndObject().Take();
  return PrintableJson(JsonView::Trusted(json)) + "\n";
}

}  // namespace

int Inspect(const InspectArguments& arguments) {
  const reload::InspectedPlugin inspected = reload::InspectPlugin(arguments.plugin);
  Print(arguments.output == "json" ? FormatJson(inspected) : FormatText(inspected));
  return 0;
}

}  // namespace davit::cli

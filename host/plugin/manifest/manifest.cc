#include "host/plugin/manifest/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/base/byte_set.h"
#include "host/base/text.h"
#include "host/json/json_scanner.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/manifest/manifest_members.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxControllers = 64;
constexpr size_t kMaxWatches = 256;
constexpr std::chrono::milliseconds kShortestResync(1000);  // As in client-go.

bool IsPrometheusName(std::string_view name) {
  static constexpr base::ByteSet kWord = base::ByteSet::Alphanumeric().With("_");
  return !name.empty() && (name.front() < '0' || name.front() > '9') && !name.starts_with("__") &&
         kWord.HasAllOf(name);
}

bool IsHostMetric(std::string_view name) {
  constexpr std::array<std::string_view, 10> kPrefixes = {
      "controller_runtime_", "workqueue_",   "rest_client_",  "leader_election_", "process_",
      "davit_build_",        "davit_cache_", "davit_config_", "davit_plugin_",    "davit_watch_"};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// RBAC reads "*" as everything, and a plugin must name what it needs.
std::string NoWildcard(const Payload& entry, std::string_view name, bool required = false) {
  std::string text = required ? entry.RequiredSegment(name) : entry.Segment(name);
  if (text.find('*') != std::string::npos) entry.Fail(name, "may not be a wildcard");
  return text;
}

template <typename Selector>
Selector ReadSelector(const Payload& watch, std::string_view name) {
  const auto selector = Selector::Parse(watch.Text(name));
  if (!selector) watch.Fail(name, "is a malformed " + selector.error().message);
  return *selector;
}

cache::FieldPath RequiredPath(const Payload& entry) {
  cache::FieldPath path = entry.Texts("path");
  if (path.empty()) entry.Fail("path", "is required");
  return path;
}

template <typename Spec>
void RequireUniqueNames(const Payload& parent, std::string_view list,
                        const std::vector<Spec>& specs) {
  std::set<std::string_view> seen;
  for (const Spec& spec : specs) {
    if (!seen.insert(spec.name).second) parent.Fail(list, "has the name " + spec.name + " twice");
  }
}

TriggerSpec ReadTrigger(const Payload& entry, size_t controllers) {
  TriggerSpec trigger{.controller = entry.Position("controller", controllers),
                      .map = entry.Choice<Mapping>("map", {{"self", Mapping::kSelf},
                                                           {"owner", Mapping::kOwner},
                                                           {"constant", Mapping::kConstant},
                                                           {"field", Mapping::kField},
                                                           {"tombstone", Mapping::kTombstone}}),
                      .name_prefix = entry.Text("namePrefix"),
                      .owner_group = entry.Text("ownerGroup"),
                      .any_owner = entry.Flag("anyOwner"),
                      .cluster_scoped = entry.Flag("clusterScoped"),
                      .include_unselected = entry.Flag("includeUnselected")};
  if (trigger.map == Mapping::kConstant) trigger.key = entry.RequiredText("key");
  if (trigger.map == Mapping::kField) trigger.path = RequiredPath(entry);
  if (trigger.map == Mapping::kOwner) {
    trigger.owner_kind = entry.RequiredText("ownerKind");
    trigger.path = {"metadata", "ownerReferences"};
  }
  return trigger;
}

WatchSpec ReadWatch(const Payload& entry, size_t controllers) {
  WatchSpec watch{.key = {.resource = {NoWildcard(entry, "group"), entry.RequiredSegment("version"),
                                       NoWildcard(entry, "resource", true)},
                          .name_space = NoWildcard(entry, "namespace"),
                          .labels = ReadSelector<kube::LabelSelector>(entry, "labelSelector"),
                          .fields = ReadSelector<kube::FieldSelector>(entry, "fieldSelector")},
                  .resync = entry.Milliseconds("resyncMs").value_or(base::Duration()),
                  .optional = entry.Flag("optional"),
                  .handler = entry.Flag("handler")};
  const auto declare = [&](const cache::FieldPath& path) {
    if (path.size() >= json::kMaxJsonDepth) entry.Fail("fields", "has a path that is too deep");
    watch.fields.Add(path);
  };

  if (!entry.Has("fields")) declare({});
  for (const cache::FieldPath& path : entry.TextLists("fields")) declare(path);
  if (entry.Flag("managedFields")) declare({"metadata", "managedFields"});
  if (entry.Has("changes")) {
    watch.changes = entry.TextLists("changes");
    for (const cache::FieldPath& path : *watch.changes) declare(path);
  }
  for (const Payload& index : entry.Objects("indexes")) {
    watch.indexes.push_back({index.RequiredText("name"), RequiredPath(index)});
    declare(watch.indexes.back().path);
  }
  RequireUniqueNames(entry, "indexes", watch.indexes);
  for (const Payload& trigger : entry.Objects("triggers")) {
    watch.triggers.push_back(ReadTrigger(trigger, controllers));
    // These two are hints, which this host checks and then ignores.
    trigger.Flag("skipOwnCreates");
    if (trigger.Flag("skipUnalteredCreates") && !watch.changes) {
      trigger.Fail("skipUnalteredCreates", "needs the watch's changes, which say what to compare");
    }
    if (!watch.triggers.back().path.empty()) declare(watch.triggers.back().path);
  }
  return watch;
}

PermissionSpec ReadPermission(const Payload& entry) {
  PermissionSpec permission{NoWildcard(entry, "group"),
                            NoWildcard(entry, "resource", true),
                            NoWildcard(entry, "subresource"),
                            NoWildcard(entry, "namespace"),
                            entry.Texts("names"),
                            entry.Texts("verbs")};
  constexpr std::array<std::string_view, 8> kVerbs = {"get",    "list",  "watch", "create",
                                                      "update", "patch", "apply", "delete"};
  if (permission.verbs.empty()) entry.Fail("verbs", "is required");
  for (const std::string& verb : permission.verbs) {
    if (std::ranges::find(kVerbs, verb) == kVerbs.end()) {
      entry.Fail("verbs", fmt::format("has the unknown verb \"{}\"", verb));
    }
  }
  for (const std::string& name : permission.names) {
    if (!kube::IsPathSegment(name)) entry.Fail("names", fmt::format("has \"{}\", no name", name));
  }
  return permission;
}

MetricSpec ReadMetric(const Payload& entry) {
  MetricSpec metric{
      .name = entry.RequiredText("name"),
      .type = entry.Choice<MetricType>("type", {{"counter", MetricType::kCounter},
                                                {"gauge", MetricType::kGauge},
                                                {"histogram", MetricType::kHistogram}}),
      .help = entry.Text("help"),
      .labels = entry.Texts("labels")};
  // The Prometheus text format needs these escaped, which the serializer does not do.
  std::ranges::replace_if(metric.help, [](char c) { return c == '\n' || c == '\\'; }, ' ');
  if (!IsPrometheusName(metric.name)) entry.Fail("name", "is no Prometheus metric name");
  if (IsHostMetric(metric.name)) entry.Fail("name", "begins like the host's own metrics");
  std::set<std::string> taken = {"plugin", "le", "quantile"};
  for (const std::string& label : metric.labels) {
    if (!IsPrometheusName(label) || !taken.insert(label).second) {
      entry.Fail("labels", fmt::format("has \"{}\", which is malformed or taken", label));
    }
  }
  for (const json::JsonView element : entry.Typed("buckets", json::JsonType::kArray).Elements()) {
    const auto bound = element.Number();
    if (!bound || (!metric.buckets.empty() && *bound <= metric.buckets.back())) {
      entry.Fail("buckets", "must hold rising numbers");
    }
    metric.buckets.push_back(*bound);
  }
  if (metric.buckets.empty()) metric.buckets = {.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10};
  return metric;
}

Manifest ReadManifest(const Payload& root) {
  Manifest manifest{
      .name = root.RequiredText("name"),
      .version = root.RequiredText("version"),
      .description = root.Text("description"),
      .config_schema = std::string(root.Typed("configSchema", json::JsonType::kObject).text()),
      .event_namespaces = root.Texts("events"),
      .http = root.Flag("http")};
  for (const Payload& entry : root.Objects("controllers")) {
    manifest.controllers.push_back({entry.RequiredText("name"), entry.Texts("keys")});
  }
  for (const Payload& entry : root.Objects("watches")) {
    WatchSpec& watch = manifest.watches.emplace_back(ReadWatch(entry, manifest.controllers.size()));
    if (watch.resync > base::Duration() && watch.resync < kShortestResync) {
      watch.resync = kShortestResync;
      manifest.warnings.push_back(fmt::format("{}resyncMs is raised to the minimum of {}",
                                              entry.place(), kShortestResync.count()));
    }
  }
  for (const Payload& entry : root.Objects("permissions")) {
    manifest.permissions.push_back(ReadPermission(entry));
  }
  for (const Payload& entry : root.Objects("metrics"))
    manifest.metrics.push_back(ReadMetric(entry));
  RequireUniqueNames(root, "controllers", manifest.controllers);
  RequireUniqueNames(root, "metrics", manifest.metrics);
  if (manifest.controllers.size() > kMaxControllers) {
    root.Fail("controllers", fmt::format("has more than {} entries", kMaxControllers));
  }
  if (manifest.watches.size() > kMaxWatches) {
    root.Fail("watches", fmt::format("has more than {} entries", kMaxWatches));
  }
  return manifest;
}

}  // namespace

std::optional<size_t> Manifest::TombstoneWatch(size_t controller,
                                               const kube::GroupVersionResource& resource) const {
  for (size_t i = 0; i < watches.size(); ++i) {
    if (watches[i].key.resource.FullName() != resource.FullName()) continue;
    for (const TriggerSpec& trigger : watches[i].triggers) {
      if (trigger.map == Mapping::kTombstone && trigger.controller == controller) return i;
    }
  }
  return std::nullopt;
}

base::Result<Manifest> ParseManifest(std::string_view json) {
  std::vector<std::string> ignored;
  try {
    const Payload root = Payload::Parse(json);
    ignored = IgnoredMembers(root);
    Manifest manifest = ReadManifest(root);
    manifest.warnings.insert(manifest.warnings.begin(), ignored.begin(), ignored.end());
    return manifest;
  } catch (const base::StatusError& error) {
    // A member that is missing may only be misspelt.
    constexpr size_t kMaxHints = 3;
    ignored.resize(std::min(ignored.size(), kMaxHints));
    ignored.insert(ignored.begin(), error.what());
    return base::Invalid(base::Join(ignored, "; also, "));
  }
}

}  // namespace davit::plugin

#include "host/plugin/manifest/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/base/byte_set.h"
#include "host/base/text.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/manifest/crds.h"
#include "host/plugin/manifest/manifest_members.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxTasks = 64;
constexpr size_t kMaxControllers = 64;
constexpr size_t kMaxWatches = 256;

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

// The server checks these verbs on its own, for names that need not be objects' names.
bool IsNoCall(std::string_view verb) {
  return verb == "bind" || verb == "escalate" || verb == "use" || verb == "approve" ||
         verb == "sign" || verb == "impersonate";
}

PermissionSpec ReadPermission(const Payload& entry, std::int64_t abi_level) {
  const auto name_or_all = [&](std::string_view member, bool required) {
    return abi_level >= 2 && entry.Text(member) == "*" ? "*" : NoWildcard(entry, member, required);
  };
  PermissionSpec permission{name_or_all("group", false),
                            name_or_all("resource", true),
                            NoWildcard(entry, "subresource"),
                            NoWildcard(entry, "namespace"),
                            entry.Texts("names"),
                            entry.Texts("verbs")};
  constexpr std::array<std::string_view, 8> kVerbs = {"get",    "list",  "watch", "create",
                                                      "update", "patch", "apply", "delete"};
  if (permission.verbs.empty()) entry.Fail("verbs", "is required");
  for (const std::string& verb : permission.verbs) {
    if (std::ranges::find(kVerbs, verb) != kVerbs.end()) continue;
    if (!IsNoCall(verb) && verb != "deletecollection") {
      entry.Fail("verbs", fmt::format("has the unknown verb \"{}\"", verb));
    }
    if (abi_level < 2) entry.Fail("verbs", fmt::format("has \"{}\", which needs abiLevel 2", verb));
    if (verb == "deletecollection" && !permission.names.empty()) {
      entry.Fail("names", "cannot limit deletecollection");
    }
  }
  const bool any_text = std::ranges::all_of(permission.verbs, IsNoCall);
  for (const std::string& name : permission.names) {
    if (any_text ? !name.empty() : kube::IsPathSegment(name)) continue;
    entry.Fail("names", fmt::format("has \"{}\", no name", name));
  }
  return permission;
}

base::Duration ReadPeriod(const Payload& entry, std::string_view name, base::Duration fallback,
                          std::chrono::milliseconds shortest) {
  const base::Duration period = entry.Milliseconds(name).value_or(fallback);
  if (period < shortest) entry.Fail(name, fmt::format("must be {} or more", shortest.count()));
  return period;
}

ControllerSpec ReadController(const Payload& entry, std::int64_t abi_level) {
  ControllerSpec controller{entry.RequiredText("name"), entry.Texts("keys")};
  if (abi_level < 2 || !entry.Has("backoff")) return controller;
  const Payload given = entry.Object("backoff");
  auto& [first, longest] = controller.backoff;
  first = ReadPeriod(given, "baseMs", first, 1ms);
  longest = ReadPeriod(given, "maxMs", std::max(first, longest),
                       std::chrono::ceil<std::chrono::milliseconds>(first));
  return controller;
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

void ReadLevelTwoLists(const Payload& root, Manifest& manifest) {
  for (const Payload& entry : root.Objects("tasks")) {
    manifest.tasks.push_back({entry.RequiredText("name"), entry.Flag("everyReplica")});
  }
  RequireUniqueNames(root, "tasks", manifest.tasks);
  RequireAtMost(root, "tasks", manifest.tasks.size(), kMaxTasks);
  if (root.Has("readiness")) {
    manifest.readiness_period = ReadPeriod(root.Object("readiness"), "periodMs", 5s, 100ms);
  }
  manifest.shardable = root.Flag("shardable");
  manifest.crds = ReadCrds(root);
  manifest.webhooks = ReadWebhooks(root);
}

Manifest ReadManifest(const Payload& root, std::int64_t abi_level) {
  Manifest manifest{
      .name = root.RequiredText("name"),
      .version = root.RequiredText("version"),
      .description = root.Text("description"),
      .config_schema = std::string(root.Typed("configSchema", json::JsonType::kObject).text()),
      .abi_level = abi_level,
      .event_namespaces = root.Texts("events"),
      .http = root.Flag("http")};
  for (const Payload& entry : root.Objects("controllers")) {
    manifest.controllers.push_back(ReadController(entry, abi_level));
  }
  size_t informers = 0;
  for (const Payload& entry : root.Objects("watches")) {
    manifest.watches.push_back(
        ReadWatch(entry, manifest.controllers.size(), abi_level, manifest.warnings));
    informers += manifest.watches.back().informers();
  }
  for (const Payload& entry : root.Objects("permissions")) {
    manifest.permissions.push_back(ReadPermission(entry, abi_level));
  }
  for (const Payload& entry : root.Objects("metrics"))
    manifest.metrics.push_back(ReadMetric(entry));
  RequireUniqueNames(root, "controllers", manifest.controllers);
  RequireUniqueNames(root, "metrics", manifest.metrics);
  RequireAtMost(root, "controllers", manifest.controllers.size(), kMaxControllers);
  RequireAtMost(root, "watches", manifest.watches.size(), kMaxWatches);
  if (informers > kMaxInformers) {
    root.Fail("watches", fmt::format("cover more than {} namespaces in all", kMaxInformers));
  }
  if (abi_level >= 2) ReadLevelTwoLists(root, manifest);
  return manifest;
}

std::int64_t ReadAbiLevel(const Payload& root) {
  const std::int64_t level = root.Count("abiLevel").value_or(1);
  if (level > DAVIT_NEWEST_ABI_LEVEL) {
    root.Fail("abiLevel", fmt::format("is {}, but this host has level {}; upgrade Davit", level,
                                      DAVIT_NEWEST_ABI_LEVEL));
  }
  return level;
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
    const std::int64_t abi_level = ReadAbiLevel(root);
    ignored = CheckManifestMembers(root, abi_level);
    Manifest manifest = ReadManifest(root, abi_level);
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

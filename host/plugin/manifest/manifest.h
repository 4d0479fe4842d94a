#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/base/result.h"
#include "host/plugin/manifest/crds.h"
#include "host/plugin/manifest/watch_spec.h"
#include "host/plugin/manifest/webhook_spec.h"
#include "host/queue/work_queue.h"

namespace davit::plugin {

struct ControllerSpec {
  std::string name;
  std::vector<std::string> keys;
  queue::Backoff backoff;
};

struct TaskSpec {
  std::string name;
  bool every_replica = false;
};

enum class MetricType { kCounter, kGauge, kHistogram };

struct MetricSpec {
  std::string name;
  MetricType type = MetricType::kCounter;
  std::string help;
  std::vector<std::string> labels;
  std::vector<double> buckets;
};

// As the plugin declared it; permissions.h turns it into RBAC's terms.
struct PermissionSpec {
  std::string group;     // "*" for all.
  std::string resource;  // "*" for all.
  std::string subresource;
  std::string name_space;          // Empty for all.
  std::vector<std::string> names;  // Empty for all.
  std::vector<std::string> verbs;
};

// A plugin's manifest; abi.h describes each member. The lists are empty unless the manifest hook
// was given a config.
struct Manifest {
  std::string name;
  std::string version;
  std::string description;
  std::string config_schema;  // JSON, or empty.
  std::int64_t abi_level = 1;

  std::vector<ControllerSpec> controllers;
  std::vector<WatchSpec> watches;
  std::vector<PermissionSpec> permissions;
  std::vector<std::string> event_namespaces;
  std::vector<MetricSpec> metrics;
  bool http = false;
  bool shardable = false;
  std::vector<TaskSpec> tasks;
  std::optional<base::Duration> readiness_period;
  std::vector<Crd> crds;
  std::vector<WebhookSpec> webhooks;

  // What is ignored or adjusted, though it leaves the manifest valid.
  std::vector<std::string> warnings;

  // The position of the watch that gives `controller` tombstones of `resource`.
  std::optional<size_t> TombstoneWatch(size_t controller,
                                       const kube::GroupVersionResource& resource) const;
};

// An error names the member that is wrong.
base::Result<Manifest> ParseManifest(std::string_view json);

}  // namespace davit::plugin

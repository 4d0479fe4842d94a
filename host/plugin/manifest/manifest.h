#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/base/result.h"
#include "host/cache/field_path.h"
#include "host/cache/watch_key.h"

namespace davit::plugin {

struct ControllerSpec {
  std::string name;
  std::vector<std::string> keys;
};

enum class Mapping { kSelf, kOwner, kConstant, kField, kTombstone };

struct TriggerSpec {
  size_t controller = 0;
  Mapping map = Mapping::kSelf;
  std::string name_prefix;
  std::string owner_group;
  std::string owner_kind;
  bool any_owner = false;
  bool cluster_scoped = false;
  bool include_unselected = false;
  std::string key;
  cache::FieldPath path;
};

struct IndexSpec {
  std::string name;
  cache::FieldPath path;
};

struct WatchSpec {
  cache::WatchKey key;
  cache::FieldSet fields;  // Includes those that changes, indexes and triggers need.
  std::optional<std::vector<cache::FieldPath>> changes;
  std::vector<IndexSpec> indexes;
  base::Duration resync{};
  bool optional = false;
  bool handler = false;
  std::vector<TriggerSpec> triggers;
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
  std::string group;
  std::string resource;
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

  std::vector<ControllerSpec> controllers;
  std::vector<WatchSpec> watches;
  std::vector<PermissionSpec> permissions;
  std::vector<std::string> event_namespaces;
  std::vector<MetricSpec> metrics;
  bool http = false;

  // What is ignored or adjusted, though it leaves the manifest valid.
  std::vector<std::string> warnings;

  // The position of the watch that gives `controller` tombstones of `resource`.
  std::optional<size_t> TombstoneWatch(size_t controller,
                                       const kube::GroupVersionResource& resource) const;
};

// An error names the member that is wrong.
base::Result<Manifest> ParseManifest(std::string_view json);

}  // namespace davit::plugin

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/informer.h"
#include "host/election/election.h"
#include "host/json/json_writer.h"
#include "host/reload/registry.h"
#include "host/shards/status.h"
#include "host/webhooks/status.h"

namespace davit::endpoints {

struct ReloadStatus {
  std::string error;     // Of the last reload; empty if it succeeded.
  bool pending = false;  // An upgrade of the config in force has yet to happen.
  std::uint64_t attempts = 0;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
  std::string config_sha256;  // Of the config in force.

  bool successful() const { return error.empty() && !pending; }
};

struct PluginSnapshot {
  std::shared_ptr<const reload::LoadedPlugin> loaded;
  reload::PluginStatus status;
  std::vector<std::string> missing_permissions;
  std::optional<reload::PendingUpgrade> pending_upgrade;
  std::uint64_t restarts = 0;
  bool start_returned = false;  // Its first start hook has succeeded or failed.
  std::vector<plugin::ControllerStatus> controllers;  // Only with Detail::kControllers.
  bool isolated_after_crash = false;
  os::ProcessUsage usage;  // Not with Detail::kBasic.
};

// What a snapshot holds beyond the basics. Only kBasic takes no lock of a controller.
enum class Detail { kBasic, kControllers, kMetrics };

// The host's state at one moment.
struct Snapshot {
  // As a plugin that does not run or, if an earlier version does, as its pending upgrade.
  void AddSkipped(const reload::Skipped& skipped);

  // Of the caches that the plugin uses, shared or not.
  size_t CacheBytesOf(const std::string& plugin) const;
  // Null for a plugin without shards.
  const shards::PluginStatus* ShardsOf(const PluginSnapshot& plugin) const;

  base::TimePoint now;
  std::chrono::system_clock::time_point wall_now;
  bool leader = false;
  bool dry_run = false;
  std::string server;
  std::string lease;
  std::optional<election::LeaderStatus> election;
  shards::Status shards;
  std::optional<webhooks::Status> webhooks;
  ReloadStatus reload;
  std::vector<PluginSnapshot> plugins;
  std::vector<cache::InformerStatus> caches;
  std::vector<std::shared_ptr<const observe::MetricSet>> metrics;  // Plugins' only with kMetrics.
};

// The members "leader" and "election".
void WriteLeader(json::JsonWriter& json, const Snapshot& snapshot);
std::string StatusJson(const Snapshot& snapshot);
std::string ExplainJson(const Snapshot& snapshot, const PluginSnapshot& plugin,
                        const std::string& key, const plugin::Explanation& explanation);
std::string MetricsText(const Snapshot& snapshot);

inline const char* IsolationName(plugin::Isolation isolation) {
  return isolation == plugin::Isolation::kProcess ? "process" : "none";
}

}  // namespace davit::endpoints

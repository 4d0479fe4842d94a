#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/informer.h"
#include "host/election/election.h"
#include "host/reload/registry.h"

namespace davit::endpoints {

struct ReloadStatus {
  std::string refusal;   // Of the last attempt; empty if it succeeded.
  bool pending = false;  // An upgrade of the config in force has yet to happen.
  std::uint64_t attempts = 0;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;

  bool successful() const { return refusal.empty() && !pending; }
};

struct PluginSnapshot {
  reload::Entry entry;
  reload::PluginStatus status;
  std::vector<std::string> missing_permissions;
};

// The host at one moment, as its endpoints tell it.
struct Snapshot {
  base::TimePoint now;
  std::chrono::system_clock::time_point wall_now;
  bool leader = false;
  bool dry_run = false;
  std::string server;
  std::string lease;
  std::optional<election::LeaderStatus> election;
  ReloadStatus reload;
  std::vector<PluginSnapshot> plugins;
  std::vector<cache::InformerStatus> caches;
  std::shared_ptr<const observe::MetricSet> host_metrics;
};

std::string StatusJson(const Snapshot& snapshot);
std::string MetricsText(const Snapshot& snapshot);

inline const char* IsolationName(plugin::Isolation isolation) {
  return isolation == plugin::Isolation::kProcess ? "process" : "none";
}

}  // namespace davit::endpoints

#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "host/observe/metrics.h"
#include "host/plugin/telemetry/history.h"
#include "host/plugin/telemetry/plugin_log.h"
#include "host/plugin/telemetry/usage.h"

namespace davit::plugin {

// The host's logs, counters and history for one plugin name, kept across its reloads. Thread-safe.
struct Telemetry {
  // `clock` must outlive it.
  Telemetry(const std::string& plugin, const base::Clock& clock,
            size_t history_bytes = History::kDefaultBytes);

  void CountHookFailure(std::uint32_t hook, bool panicked) const;

  const std::string name;
  const std::shared_ptr<observe::MetricSet> metrics;
  prometheus::Counter& restarts;
  prometheus::Counter& refused_undeclared;
  prometheus::Counter& refused_not_leader;
  prometheus::Counter& dropped_events;
  prometheus::Counter& dropped_deletes;
  prometheus::Counter& dropped_tombstones;
  prometheus::Counter& dropped_keys;
  prometheus::Counter& dropped_states;
  observe::LogThreshold log_threshold;
  PluginLog own_log;  // The plugin's own lines.
  PluginLog log;      // The host's lines about the plugin, with a separate rate limit.
  History history;
  const std::shared_ptr<Usage> usage = std::make_shared<Usage>();
};

}  // namespace davit::plugin

#include "host/plugin/telemetry/telemetry.h"

#include "host/plugin/abi/runner.h"

namespace davit::plugin {
namespace {

prometheus::Counter& Dropped(observe::MetricSet& metrics, const char* what) {
  return metrics.Counter("davit_plugin_dropped_total", "Things dropped because a limit was passed.",
                         {{"what", what}});
}

prometheus::Counter& Refused(observe::MetricSet& metrics, const char* reason) {
  return metrics.Counter("davit_plugin_refused_calls_total", "Calls that the host did not let out.",
                         {{"reason", reason}});
}

prometheus::Counter& HookErrors(observe::MetricSet& metrics, std::uint32_t hook) {
  return metrics.Counter("davit_plugin_hook_errors_total", "Hooks that failed.",
                         {{"hook", std::string(FindHook(hook).name)}});
}

prometheus::Counter& HookPanics(observe::MetricSet& metrics, std::uint32_t hook) {
  return metrics.Counter("davit_plugin_hook_panics_total", "Hooks that ended in an exception.",
                         {{"hook", std::string(FindHook(hook).name)}});
}

}  // namespace

Telemetry::Telemetry(const std::string& plugin, const base::Clock& clock, size_t history_bytes)
    : name(plugin),
      metrics(std::make_shared<observe::MetricSet>(observe::MetricLabels{{"plugin", plugin}})),
      restarts(metrics->Counter("davit_plugin_restarts_total",
                                "Times that an isolated plugin's process was replaced.")),
      refused_undeclared(Refused(*metrics, "undeclared")),
      refused_not_leader(Refused(*metrics, "not_leader")),
      dropped_events(Dropped(*metrics, "event")),
      dropped_deletes(Dropped(*metrics, "delete")),
      dropped_tombstones(Dropped(*metrics, "tombstone")),
      dropped_keys(Dropped(*metrics, "key")),
      dropped_states(Dropped(*metrics, "state")),
      own_log(plugin, log_threshold, clock, Dropped(*metrics, "log")),
      log(plugin, log_threshold, clock, Dropped(*metrics, "log")),
      history(history_bytes) {
  for (const HookInfo& hook : kHooks) {
    if (hook.number == DAVIT_HOOK_MANIFEST) continue;  // It runs before there is an instance.
    HookErrors(*metrics, hook.number);
    HookPanics(*metrics, hook.number);
  }
}

void Telemetry::CountHookFailure(std::uint32_t hook, bool panicked) const {
  HookErrors(*metrics, hook).Increment();
  if (panicked) HookPanics(*metrics, hook).Increment();
}

}  // namespace davit::plugin

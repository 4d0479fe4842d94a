#include <algorithm>
#include <set>

#include "host/base/version.h"
#include "host/endpoints/snapshot.h"
#include "host/observe/log_output.h"
#include "host/os/process_metrics.h"

namespace davit::endpoints {
namespace {

void AddHost(observe::MetricSet& metrics, const ReloadStatus& reload) {
  metrics
      .Gauge("davit_build_info", "Always 1.",
             {{"version", std::string(base::Version())},
              {"abi_level", std::to_string(DAVIT_NEWEST_ABI_LEVEL)}})
      .Set(1);
  metrics
      .Gauge("davit_config_last_reload_successful",
             "0 if the last reload was refused or is pending.")
      .Set(reload.successful() ? 1 : 0);
  for (const auto& [result, count] :
       {std::pair("success", reload.successes), {"failure", reload.failures}}) {
    metrics.Counter("davit_config_reloads_total", "Reloads, by result.", {{"result", result}})
        .Increment(static_cast<double>(count));
  }
  os::AddProcessMetrics(metrics);

  metrics.Counter("davit_log_lost_lines_total", "Log lines that standard error did not take.")
      .Increment(static_cast<double>(observe::LostLogLines()));
  const plugin::FileCopy::Usage copies = plugin::FileCopy::TotalUsage();
  for (const auto& [state, bytes] :
       {std::pair("current", copies.current), {"replaced", copies.replaced}}) {
    metrics
        .Gauge("davit_plugin_files_bytes", "Memory in copies of plugins' files.",
               {{"state", state}})
        .Set(static_cast<double>(bytes));
  }
}

// Several caches of one resource are summed, but "synced" and "last contact" show the minimum.
void AddCache(observe::MetricSet& metrics, const cache::InformerStatus& cache,
              bool first_of_resource) {
  const observe::MetricLabels labels = {{"resource", cache.key.resource.plural}};
  const auto add = [&](const char* name, const char* help, size_t value) {
    metrics.Gauge(name, help, labels).Increment(static_cast<double>(value));
  };
  const auto minimum = [&](const char* name, const char* help, double value) {
    prometheus::Gauge& gauge = metrics.Gauge(name, help, labels);
    gauge.Set(first_of_resource ? value : std::min(value, gauge.Value()));
  };
  const auto count = [&](const char* name, const char* help, std::uint64_t value) {
    metrics.Counter(name, help, labels).Increment(static_cast<double>(value));
  };
  add("davit_cache_objects", "Cached objects.", cache.objects);
  add("davit_cache_bytes", "The memory that cached objects take.", cache.bytes);
  minimum("davit_cache_synced", "1 if the cache is filled and may be relied on.",
          cache.synced ? 1 : 0);
  minimum("davit_watch_last_contact_timestamp_seconds",
          "When the server last answered, in Unix time.",
          cache.last_contact ? base::Seconds(cache.last_contact->time_since_epoch()) : 0);
  const cache::InformerCounters& counters = cache.counters;
  count("davit_cache_lists_total", "Finished lists.", counters.lists);
  count("davit_cache_rewinds_total", "Times that resource versions went back.", counters.rewinds);
  count("davit_cache_skipped_objects_total", "Objects past a limit.", counters.skipped_objects);
  count("davit_watch_starts_total", "Watch requests.", counters.watch_starts);
  count("davit_watch_errors_total", "Failed lists and watches.", counters.errors);
  count("davit_watch_stalls_total", "Watches given up because they went silent.", counters.stalls);
}

void AddPlugin(observe::MetricSet& metrics, const PluginSnapshot& plugin) {
  const reload::LoadedPlugin& loaded = *plugin.loaded;
  const std::string& name = loaded.config.options.name;
  metrics
      .Gauge("davit_plugin_info", "Always 1.",
             {{"plugin", name},
              {"version", loaded.manifest.version},
              {"isolation", IsolationName(loaded.config.options.isolation)},
              {"sha256", loaded.binary->sha256}})
      .Set(1);
  const std::optional<reload::PendingUpgrade>& pending = plugin.pending_upgrade;
  for (const auto& [reason, label] :
       {std::pair(reload::PendingUpgrade::Reason::kCacheNotSynced, "cache_not_synced"),
        {reload::PendingUpgrade::Reason::kPermissionMissing, "permission_missing"},
        {reload::PendingUpgrade::Reason::kNotLoaded, "not_loaded"}}) {
    metrics
        .Gauge("davit_plugin_upgrade_pending",
               "1 while the old version runs because the new one cannot work yet.",
               {{"plugin", name}, {"reason", label}})
        .Set(pending && pending->reason == reason ? 1 : 0);
  }
  metrics
      .Gauge("davit_plugin_ready", "1 if the plugin counts as ready in /readyz.",
             {{"plugin", name}})
      .Set(plugin.status.ready() ? 1 : 0);
  metrics
      .Gauge("davit_plugin_isolated_after_crash",
             "1 while the plugin is isolated because it crashed a host.", {{"plugin", name}})
      .Set(plugin.isolated_after_crash ? 1 : 0);
  for (const std::string_view state : reload::kStateNames) {
    metrics
        .Gauge("davit_plugin_state", "1 for the plugin's present state.",
               {{"plugin", name}, {"state", std::string(state)}})
        .Set(state == reload::StateName(plugin.status.state) ? 1 : 0);
  }
}

void AddUsage(observe::MetricSet& metrics, const PluginSnapshot& plugin, const Snapshot& host) {
  const plugin::Options& options = plugin.loaded->config.options;
  const observe::MetricLabels labels = {{"plugin", options.name}};
  metrics
      .Counter("davit_plugin_cpu_seconds_total", "CPU time of the plugin's threads and processes.",
               labels)
      .Increment(base::Seconds(plugin.usage.cpu));
  metrics
      .Gauge("davit_plugin_cache_bytes", "The memory of the caches that the plugin uses.", labels)
      .Set(static_cast<double>(host.CacheBytesOf(options.name)));
  if (options.isolation != plugin::Isolation::kProcess) return;
  metrics
      .Gauge("davit_plugin_resident_memory_bytes", "Resident memory of an isolated plugin.", labels)
      .Set(static_cast<double>(plugin.usage.resident_bytes.value_or(0)));
}

void AddShards(observe::MetricSet& metrics, const PluginSnapshot& plugin, const Snapshot& host) {
  const observe::MetricLabels labels = {{"plugin", plugin.loaded->config.options.name}};
  const shards::PluginStatus* const shards = host.ShardsOf(plugin);
  metrics.Gauge("davit_shards_held", "The plugin's shards that this host holds.", labels)
      .Set(shards != nullptr ? static_cast<double>(shards->held.count()) : 0);
  if (shards == nullptr) return;
  metrics.Gauge("davit_shards_expected", "The plugin's shards on all hosts together.", labels)
      .Set(static_cast<double>(shards->count));
}

void AddWebhooks(observe::MetricSet& metrics, const webhooks::Status& status) {
  metrics
      .Gauge("davit_webhook_certificate_expiry_timestamp_seconds",
             "When the certificate that is served expires, in Unix time; 0 if there is none.")
      .Set(base::Seconds(status.certificate_expiry.value_or(net::WallTime()).time_since_epoch()));
  for (const webhooks::WebhookStatus& webhook : status.webhooks) {
    metrics
        .Gauge("davit_plugin_webhook_registered", "1 if the API server calls the webhook.",
               {{"plugin", webhook.plugin}, {"webhook", webhook.path}})
        .Set(webhook.registered ? 1 : 0);
  }
}

}  // namespace

std::string MetricsText(const Snapshot& snapshot) {
  const auto now = std::make_shared<observe::MetricSet>();
  std::vector<std::shared_ptr<const observe::MetricSet>> sets = snapshot.metrics;
  sets.push_back(now);
  AddHost(*now, snapshot.reload);
  std::set<std::string> resources;
  for (const cache::InformerStatus& cache : snapshot.caches) {
    AddCache(*now, cache, resources.insert(cache.key.resource.plural).second);
  }
  for (const PluginSnapshot& plugin : snapshot.plugins) {
    AddPlugin(*now, plugin);
    AddUsage(*now, plugin, snapshot);
    AddShards(*now, plugin, snapshot);
  }
  if (snapshot.webhooks) AddWebhooks(*now, *snapshot.webhooks);
  return observe::RenderMetrics(sets);
}

}  // namespace davit::endpoints

#include "host/plugin/telemetry/webhook_metrics.h"

namespace davit::plugin {
namespace {

prometheus::Counter& Requests(observe::MetricSet& set, const std::string& path, int http_status) {
  return set.Counter("controller_runtime_webhook_requests_total",
                     "Requests to a webhook, by HTTP status.",
                     {{"webhook", path}, {"code", std::to_string(http_status)}});
}

prometheus::Counter& Reviews(observe::MetricSet& set, const std::string& path, const char* result,
                             bool dry_run) {
  return set.Counter(
      "davit_plugin_webhook_reviews_total", "What webhooks decided.",
      {{"webhook", path}, {"result", result}, {"dry_run", dry_run ? "true" : "false"}});
}

}  // namespace

WebhookMetrics::WebhookMetrics(observe::MetricSet& plugin_set, const std::string& webhook_path,
                               bool conversion, bool dry_run)
    : set(plugin_set),
      path(webhook_path),
      answered(Requests(set, path, 200)),
      in_flight(set.Gauge("controller_runtime_webhook_requests_in_flight",
                          "Requests that a webhook has yet to answer.", {{"webhook", path}})),
      latency(set.Histogram("controller_runtime_webhook_latency_seconds",
                            "How long a webhook took to answer.", observe::LatencyBuckets(),
                            {{"webhook", path}})),
      panics(set.Counter(conversion ? "controller_runtime_conversion_webhook_panics_total"
                                    : "controller_runtime_webhook_panics_total",
                         "Calls of webhooks that ended in an exception.")),
      passed(Reviews(set, path, conversion ? "converted" : "allowed", dry_run && !conversion)),
      patched(conversion ? passed : Reviews(set, path, "patched", dry_run)),
      denied(conversion ? passed : Reviews(set, path, "denied", dry_run)),
      errors(Reviews(set, path, "error", dry_run && !conversion)) {
  Requests(set, path, 500);  // Never counted here, but dashboards expect the series.
}

void WebhookMetrics::CountRequest(int http_status) const {
  (http_status == 200 ? answered : Requests(set, path, http_status)).Increment();
}

}  // namespace davit::plugin

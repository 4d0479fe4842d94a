#pragma once

#include <string>

#include "host/observe/metrics.h"

namespace davit::plugin {

// The series of one webhook. Thread-safe.
struct WebhookMetrics {
  // `plugin_set` must outlive it.
  WebhookMetrics(observe::MetricSet& plugin_set, const std::string& webhook_path, bool conversion,
                 bool dry_run);

  void CountRequest(int http_status) const;

  observe::MetricSet& set;
  std::string path;
  prometheus::Counter& answered;  // With status 200.
  prometheus::Gauge& in_flight;
  prometheus::Histogram& latency;
  prometheus::Counter& panics;
  prometheus::Counter& passed;  // Admitted unchanged, or converted.
  prometheus::Counter& patched;
  prometheus::Counter& denied;
  prometheus::Counter& errors;
};

}  // namespace davit::plugin

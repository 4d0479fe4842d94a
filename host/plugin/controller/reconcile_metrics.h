#pragma once

#include <memory>
#include <string>

#include "host/observe/metrics.h"
#include "host/plugin/controller/job.h"

namespace davit::plugin {

// One controller's series, under the names that controller-runtime and client-go use. Thread-safe.
struct ReconcileMetrics {
  ReconcileMetrics(const std::string& plugin, const std::string& controller);

  void Observe(const Job& job, const Outcome& outcome, base::TimePoint now) const;
  // A snapshot of the queue's metrics.
  std::shared_ptr<const observe::MetricSet> Gauges(const queue::QueueStats& stats, int workers,
                                                   size_t tombstones, size_t failing) const;

  const observe::MetricLabels labels;
  const std::shared_ptr<observe::MetricSet> set;
  prometheus::Counter& successes;
  prometheus::Counter& requeues;
  prometheus::Counter& failures;
  prometheus::Counter& errors;  // The same count as `failures`, under another name.
  prometheus::Counter& terminal_errors;
  prometheus::Counter& panics;
  prometheus::Counter& timeouts;
  prometheus::Counter& slowed;
  prometheus::Histogram& reconcile_time;
  prometheus::Histogram& queue_time;
  prometheus::Histogram& work_time;
};

}  // namespace davit::plugin

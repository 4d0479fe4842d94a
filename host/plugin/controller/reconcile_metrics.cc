#include "host/plugin/controller/reconcile_metrics.h"

namespace davit::plugin {
namespace {

prometheus::Counter& ResultCounter(observe::MetricSet& set, const char* result) {
  return set.Counter("controller_runtime_reconcile_total", "Reconciles that ended, by result.",
                     {{"result", result}});
}

prometheus::Histogram& QueueHistogram(observe::MetricSet& set, const char* name, const char* help,
                                      const std::string& controller) {
  return set.Histogram(name, help, observe::LatencyBuckets(), {{"name", controller}});
}

}  // namespace

ReconcileMetrics::ReconcileMetrics(const std::string& plugin, const std::string& controller)
    : labels{{"plugin", plugin}, {"controller", controller}},
      set(std::make_shared<observe::MetricSet>(labels)),
      successes(ResultCounter(*set, "success")),
      requeues(ResultCounter(*set, "requeue_after")),
      failures(ResultCounter(*set, "error")),
      errors(set->Counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.")),
      terminal_errors(set->Counter("controller_runtime_terminal_reconcile_errors_total",
                                   "Reconciles that failed and are not retried.")),
      panics(set->Counter("controller_runtime_reconcile_panics_total",
                          "Reconciles that ended in an exception.")),
      timeouts(set->Counter("controller_runtime_reconcile_timeouts_total",
                            "Reconciles that overran reconcileTimeout.")),
      slowed(set->Counter("davit_plugin_slowed_reconciles_total",
                          "Reconciles delayed because a key is in a loop of writes.")),
      reconcile_time(set->Histogram(
          "controller_runtime_reconcile_time_seconds", "How long reconciles took.",
          {0.005, 0.01, 0.025, 0.05, 0.1,  0.15, 0.2,  0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6,
           0.7,   0.8,  0.9,   1,    1.25, 1.5,  1.75, 2,    2.5, 3,    3.5, 4,    4.5, 5,
           6,     7,    8,     9,    10,   15,   20,   25,   30,  40,   50,  60})),
      queue_time(QueueHistogram(*set, "workqueue_queue_duration_seconds",
                                "How long keys waited for a worker.", controller)),
      work_time(QueueHistogram(*set, "workqueue_work_duration_seconds",
                               "How long workers held keys.", controller)) {
  ResultCounter(*set, "requeue");  // Never counted here, but dashboards expect the series.
}

void ReconcileMetrics::Observe(const Job& job, const Outcome& outcome, base::TimePoint now) const {
  using Kind = Outcome::Kind;
  if (outcome.kind == Kind::kInterrupted || outcome.kind == Kind::kSkipped) return;
  const double worked = base::Seconds(now - job.item.taken);
  queue_time.Observe(base::Seconds(job.item.waited));
  work_time.Observe(worked);
  reconcile_time.Observe(worked);
  if (outcome.kind == Kind::kDone) {
    successes.Increment();
  } else if (outcome.kind == Kind::kRequeue) {
    requeues.Increment();
  } else {
    failures.Increment();
    errors.Increment();
    if (outcome.kind == Kind::kTerminal) terminal_errors.Increment();
    if (outcome.panicked) panics.Increment();
  }
}

std::shared_ptr<const observe::MetricSet> ReconcileMetrics::Gauges(const queue::QueueStats& stats,
                                                                   int workers, size_t tombstones,
                                                                   size_t failing) const {
  auto snapshot = std::make_shared<observe::MetricSet>(labels);
  const auto gauge = [&](const char* name, const char* help, auto value,
                         const observe::MetricLabels& more = {}) {
    snapshot->Gauge(name, help, more).Set(static_cast<double>(value));
  };
  const std::string& controller = labels.at("controller");
  const observe::MetricLabels named = {{"name", controller}};
  gauge("controller_runtime_max_concurrent_reconciles", "Workers.", workers);
  gauge("controller_runtime_active_workers", "Workers that hold a key.", stats.running);
  for (const auto& [priority, depth] :
       {std::pair("0", stats.high_depth), {"-100", stats.low_depth}}) {
    gauge("workqueue_depth", "Keys that wait for a worker.", depth,
          {{"name", controller}, {"priority", priority}});
  }
  gauge("workqueue_unfinished_work_seconds", "The summed age of running reconciles.",
        base::Seconds(stats.unfinished_work), named);
  gauge("workqueue_longest_running_processor_seconds", "The age of the oldest running reconcile.",
        base::Seconds(stats.longest_running), named);
  snapshot->Counter("workqueue_adds_total", "Keys queued.", named)
      .Increment(static_cast<double>(stats.adds));
  snapshot->Counter("workqueue_retries_total", "Keys queued again after a failure.", named)
      .Increment(static_cast<double>(stats.retries));
  gauge("davit_plugin_tombstones", "Deleted objects that await a reconcile.", tombstones);
  gauge("davit_plugin_failing_keys", "Keys that have failed for 5 minutes, and are retried.",
        failing);
  return snapshot;
}

}  // namespace davit::plugin

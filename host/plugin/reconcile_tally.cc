#include "host/plugin/reconcile_tally.h"

#include <algorithm>
#include <span>

namespace davit::plugin {
namespace {

size_t BucketOf(std::span<const double> bounds, double value) {
  // Most values fall into the first few.
  return std::ranges::find_if(bounds, [&](double bound) { return value <= bound; }) -
         bounds.begin();
}

}  // namespace

void ReconcileTally::Note(const Job& job, const Outcome& outcome, base::TimePoint now) {
  if (outcome.kind == Outcome::Kind::kInterrupted) return;
  const double waited = base::Seconds(job.item.waited);
  const double worked = base::Seconds(now - job.item.taken);
  seconds_waited_ += waited;
  seconds_worked_ += worked;
  ++waits_.at(BucketOf(kQueueBounds, waited));
  ++work_times_.at(BucketOf(kQueueBounds, worked));
  ++reconcile_times_.at(BucketOf(kReconcileBounds, worked));
  if (outcome.kind == Outcome::Kind::kDone) {
    ++successes_;
  } else if (outcome.kind == Outcome::Kind::kRequeue) {
    ++requeues_;
  } else {
    ++errors_;
    if (outcome.kind == Outcome::Kind::kTerminal) ++terminal_errors_;
    if (outcome.panicked) ++panics_;
  }
}

void ReconcileTally::Publish(const std::string& queue_name, base::MetricSet& metrics) const {
  const auto counter = [&](const char* name, const char* help, std::uint64_t value,
                           const base::MetricLabels& labels = {}) {
    metrics.Counter(name, help, labels).Increment(static_cast<double>(value));
  };
  const auto ended = [&](const char* result, std::uint64_t value) {
    counter("controller_runtime_reconcile_total", "Reconciles that ended, by result.", value,
            {{"result", result}});
  };
  ended("success", successes_);
  ended("requeue_after", requeues_);
  ended("error", errors_);
  ended("requeue", 0);  // Never counted here, but dashboards expect the series.
  counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.", errors_);
  counter("controller_runtime_terminal_reconcile_errors_total",
          "Reconciles that failed and are not retried.", terminal_errors_);
  counter("controller_runtime_reconcile_panics_total", "Reconciles that ended in an exception.",
          panics_);

  const auto histogram = [&](const char* name, const char* help, std::span<const double> bounds,
                             std::span<const std::uint64_t> counts, double sum,
                             const base::MetricLabels& labels = {}) {
    metrics.Histogram(name, help, {bounds.begin(), bounds.end()}, labels)
        .ObserveMultiple({counts.begin(), counts.end()}, sum);
  };
  histogram("controller_runtime_reconcile_time_seconds", "How long reconciles took.",
            kReconcileBounds, reconcile_times_, seconds_worked_);
  histogram("workqueue_queue_duration_seconds", "How long keys waited for a worker.", kQueueBounds,
            waits_, seconds_waited_, {{"name", queue_name}});
  histogram("workqueue_work_duration_seconds", "How long workers held keys.", kQueueBounds,
            work_times_, seconds_worked_, {{"name", queue_name}});
}

}  // namespace davit::plugin

#include "host/plugin/telemetry/own_metrics.h"

#include <fmt/core.h>

namespace davit::plugin {
namespace {

enum class Action { kAdd, kSet, kObserve, kRemove };

constexpr size_t kMaxLabelBytes = 1024;

bool IsValidFor(Action action, MetricType type, double value) {
  switch (type) {
    case MetricType::kCounter:
      return action == Action::kAdd && value >= 0;
    case MetricType::kGauge:
      return action != Action::kObserve;
    case MetricType::kHistogram:
      break;
  }
  return action == Action::kObserve;
}

}  // namespace

OwnMetrics::OwnMetrics(const std::string& plugin, const std::vector<MetricSpec>& specs)
    : set_(std::make_shared<observe::MetricSet>(observe::MetricLabels{{"plugin", plugin}})) {
  for (const MetricSpec& spec : specs) {
    Metric& metric = metrics_.emplace_back(Metric{spec});
    if (spec.labels.empty()) Find(metric, {});
  }
}

void OwnMetrics::Invoke(const Payload& request) {
  const base::MutexLock lock(mutex_);
  Metric& metric = metrics_[request.Position("metric", metrics_.size())];
  const auto action = request.Choice<Action>("action", {{"add", Action::kAdd},
                                                        {"set", Action::kSet},
                                                        {"observe", Action::kObserve},
                                                        {"remove", Action::kRemove}});
  const std::vector<std::string> values = request.Texts("labels");
  if (values.size() != metric.spec.labels.size()) {
    request.Fail("labels", fmt::format("must have {} values for {}", metric.spec.labels.size(),
                                       metric.spec.name));
  }
  if (action == Action::kRemove) {
    if (const auto removed = metric.series.extract(values)) {
      std::visit([&](auto* series) { set_->Remove(metric.spec.name, *series); }, removed.mapped());
    }
    return;
  }
  const auto value = request.Raw("value").Number();
  if (!value) request.Fail("value", "must be a number");
  if (!IsValidFor(action, metric.spec.type, *value)) {
    request.Fail("action", fmt::format("and value do not suit the type of {}", metric.spec.name));
  }
  const Series series = Find(metric, values);
  if (auto* const* counter = std::get_if<prometheus::Counter*>(&series)) {
    (*counter)->Increment(*value);
  } else if (auto* const* histogram = std::get_if<prometheus::Histogram*>(&series)) {
    (*histogram)->Observe(*value);
  } else {
    prometheus::Gauge& gauge = *std::get<prometheus::Gauge*>(series);
    gauge.Set(action == Action::kSet ? *value : gauge.Value() + *value);
  }
}

OwnMetrics::Series OwnMetrics::Find(Metric& metric, const std::vector<std::string>& values) {
  if (const auto known = metric.series.find(values); known != metric.series.end()) {
    return known->second;
  }
  const MetricSpec& spec = metric.spec;
  if (metric.series.size() >= kMaxSeries) {
    throw base::StatusError(base::ErrorKind::kTooLarge,
                            fmt::format("{} already has {} series", spec.name, kMaxSeries));
  }
  observe::MetricLabels labels;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].size() > kMaxLabelBytes) {
      throw base::StatusError(base::ErrorKind::kTooLarge,
                              fmt::format("a label has at most {} bytes", kMaxLabelBytes));
    }
    labels[spec.labels[i]] = values[i];
  }
  Series series;
  if (spec.type == MetricType::kCounter) {
    series = &set_->Counter(spec.name, spec.help, labels);
  } else if (spec.type == MetricType::kGauge) {
    series = &set_->Gauge(spec.name, spec.help, labels);
  } else {
    series = &set_->Histogram(spec.name, spec.help, spec.buckets, labels);
  }
  return metric.series.emplace(values, series).first->second;
}

}  // namespace davit::plugin

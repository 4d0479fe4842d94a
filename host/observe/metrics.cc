#include "host/observe/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace davit::observe {
namespace {

MetricLabels Joined(MetricLabels common, const MetricLabels& own) {
  common.insert(own.begin(), own.end());
  return common;
}

void Merge(prometheus::MetricFamily& into, std::vector<prometheus::ClientMetric>& series) {
  std::map<std::vector<prometheus::ClientMetric::Label>, size_t> known;
  for (size_t i = 0; i < into.metric.size(); ++i) known.emplace(into.metric[i].label, i);
  for (prometheus::ClientMetric& one : series) {
    if (const auto twin = known.find(one.label); twin != known.end()) {
      into.metric[twin->second].counter.value += one.counter.value;
      into.metric[twin->second].gauge.value += one.gauge.value;
    } else {
      into.metric.push_back(std::move(one));
    }
  }
}

}  // namespace

MetricSet::MetricSet(MetricLabels common)
    : common_(std::move(common)), registry_(std::make_unique<prometheus::Registry>()) {}

MetricSet::~MetricSet() = default;

prometheus::Counter& MetricSet::Counter(const std::string& name, const std::string& help,
                                        const MetricLabels& labels) {
  return prometheus::BuildCounter()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(Joined(common_, labels));
}

prometheus::Gauge& MetricSet::Gauge(const std::string& name, const std::string& help,
                                    const MetricLabels& labels) {
  return prometheus::BuildGauge()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(Joined(common_, labels));
}

prometheus::Histogram& MetricSet::Histogram(const std::string& name, const std::string& help,
                                            const std::vector<double>& buckets,
                                            const MetricLabels& labels) {
  return prometheus::BuildHistogram()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(Joined(common_, labels), buckets);
}

void MetricSet::Remove(const std::string& name, prometheus::Counter& series) {
  prometheus::BuildCounter().Name(name).Register(*registry_).Remove(&series);
}

void MetricSet::Remove(const std::string& name, prometheus::Gauge& series) {
  prometheus::BuildGauge().Name(name).Register(*registry_).Remove(&series);
}

void MetricSet::Remove(const std::string& name, prometheus::Histogram& series) {
  prometheus::BuildHistogram().Name(name).Register(*registry_).Remove(&series);
}

std::vector<prometheus::MetricFamily> MetricSet::Collect() const { return registry_->Collect(); }

std::string RenderMetrics(const std::vector<std::shared_ptr<const MetricSet>>& sets) {
  std::map<std::string, prometheus::MetricFamily> by_name;
  for (const auto& set : sets) {
    for (prometheus::MetricFamily& family : set->Collect()) {
      if (family.metric.empty()) continue;
      if (const auto known = by_name.find(family.name); known == by_name.end()) {
        by_name.emplace(std::string(family.name), std::move(family));
      } else if (known->second.type == family.type) {
        Merge(known->second, family.metric);
      }
    }
  }
  std::vector<prometheus::MetricFamily> families;
  families.reserve(by_name.size());
  for (auto& [name, family] : by_name) families.push_back(std::move(family));
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace davit::observe

#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace prometheus {
class Registry;
struct MetricFamily;
}  // namespace prometheus

namespace davit::observe {

using MetricLabels = std::map<std::string, std::string>;

// Series that appear and go away together, such as one plugin's. Thread-safe.
//
// Asking twice for one name and labels gives the same series. A reference lasts as long as the set.
class MetricSet {
 public:
  explicit MetricSet(MetricLabels common = {});
  ~MetricSet();

  prometheus::Counter& Counter(const std::string& name, const std::string& help,
                               const MetricLabels& labels = {});
  prometheus::Gauge& Gauge(const std::string& name, const std::string& help,
                           const MetricLabels& labels = {});
  prometheus::Histogram& Histogram(const std::string& name, const std::string& help,
                                   const std::vector<double>& buckets,
                                   const MetricLabels& labels = {});

  // Each removes one series of the family `name`, and invalidates the reference.
  void Remove(const std::string& name, prometheus::Counter& series);
  void Remove(const std::string& name, prometheus::Gauge& series);
  void Remove(const std::string& name, prometheus::Histogram& series);

  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  MetricLabels common_;
  std::unique_ptr<prometheus::Registry> registry_;
};

// The buckets of client-go's queues and of controller-runtime's webhooks, in seconds.
inline std::vector<double> LatencyBuckets() {
  return {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10, 100, 1000};
}

// The Prometheus text of all `sets`. Families of one name are merged: counters and gauges with
// equal labels are added up, and a family whose type differs from the first is left out.
std::string RenderMetrics(const std::vector<std::shared_ptr<const MetricSet>>& sets);

}  // namespace davit::observe

#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "host/base/mutex.h"
#include "host/observe/metrics.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// The metrics that one instance declares, and DAVIT_OP_METRIC. Thread-safe.
class OwnMetrics {
 public:
  static constexpr size_t kMaxSeries = 2000;

  OwnMetrics(const std::string& plugin, const std::vector<MetricSpec>& specs);

  void Invoke(const Payload& request);
  std::shared_ptr<const observe::MetricSet> set() const { return set_; }

 private:
  using Series = std::variant<prometheus::Counter*, prometheus::Gauge*, prometheus::Histogram*>;
  struct Metric {
    MetricSpec spec;
    std::map<std::vector<std::string>, Series> series;
  };

  Series Find(Metric& metric, const std::vector<std::string>& values);

  const std::shared_ptr<observe::MetricSet> set_;
  base::Mutex mutex_;
  std::vector<Metric> metrics_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

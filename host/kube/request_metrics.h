#pragma once

#include <map>
#include <memory>
#include <string>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/observe/metrics.h"

namespace davit::kube {

// client-go's request metrics. Thread-safe.
class RequestMetrics {
 public:
  RequestMetrics(std::shared_ptr<observe::MetricSet> set, std::string host);

  // `status` is 0 if no reply came.
  void Count(const std::string& method, int status);
  void Observe(const std::string& method, base::Duration duration);

 private:
  const std::shared_ptr<observe::MetricSet> set_;
  const std::string host_;
  base::Mutex mutex_;
  // Finding a series in the set costs more than the rest of a request's bookkeeping.
  std::map<std::pair<std::string, int>, prometheus::Counter*> counters_ GUARDED_BY(mutex_);
  std::map<std::string, prometheus::Histogram*> durations_ GUARDED_BY(mutex_);
};

}  // namespace davit::kube

#include "host/kube/request_metrics.h"

namespace davit::kube {

RequestMetrics::RequestMetrics(std::shared_ptr<observe::MetricSet> set, std::string host)
    : set_(std::move(set)), host_(std::move(host)) {}

void RequestMetrics::Count(const std::string& method, int status) {
  const base::MutexLock lock(mutex_);
  prometheus::Counter*& counter = counters_[{method, status}];
  if (counter == nullptr) {
    counter = &set_->Counter("rest_client_requests_total",
                             "Requests to the API server, by status code, method and host.",
                             {{"code", status == 0 ? "<error>" : std::to_string(status)},
                              {"method", method},
                              {"host", host_}});
  }
  counter->Increment();
}

void RequestMetrics::Observe(const std::string& method, base::Duration duration) {
  const base::MutexLock lock(mutex_);
  prometheus::Histogram*& histogram = durations_[method];
  if (histogram == nullptr) {
    histogram =
        &set_->Histogram("rest_client_request_duration_seconds",
                         "Time taken by requests to the API server, lists and watches aside.",
                         {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60},
                         {{"verb", method}, {"host", host_}});
  }
  histogram->Observe(base::Seconds(duration));
}

}  // namespace davit::kube

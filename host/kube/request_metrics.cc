#include "host/kube/request_metrics.h"

namespace davit::kube {

RequestMetrics::RequestMetrics(std::shared_ptr<base::MetricSet> set, std::string host)
    : set_(std::move(set)), host_(std::move(host)), updater_(*set_, [this] { Publish(); }) {}

void RequestMetrics::Note(Sample sample) {
  constexpr size_t kMostUnpublished = 64;
  std::unique_lock lock(mutex_);
  unpublished_.push_back(std::move(sample));
  if (unpublished_.size() < kMostUnpublished) return;
  lock.unlock();
  Publish();
}

void RequestMetrics::Publish() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [method, value] : unpublished_) {
    if (const int* const status = std::get_if<int>(&value)) {
      CounterOf(method, *status).Increment();
    } else if (const auto* const duration = std::get_if<base::Duration>(&value)) {
      HistogramOf(method).Observe(base::Seconds(*duration));
    }
  }
  unpublished_.clear();
}

prometheus::Counter& RequestMetrics::CounterOf(const std::string& method, int status) {
  prometheus::Counter*& counter = counters_[{method, status}];
  if (counter == nullptr) {
    counter = &set_->Counter("rest_client_requests_total",
                             "Requests to the API server, by status code, method and host.",
                             {{"code", status == 0 ? "<error>" : std::to_string(status)},
                              {"method", method},
                              {"host", host_}});
  }
  return *counter;
}

prometheus::Histogram& RequestMetrics::HistogramOf(const std::string& method) {
  prometheus::Histogram*& histogram = durations_[method];
  if (histogram == nullptr) {
    histogram =
        &set_->Histogram("rest_client_request_duration_seconds",
                         "Time taken by requests to the API server, lists and watches aside.",
                         {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60},
                         {{"verb", method}, {"host", host_}});
  }
  return *histogram;
}

}  // namespace davit::kube

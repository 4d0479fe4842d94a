#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "host/base/clock.h"
#include "host/base/metrics.h"

namespace davit::kube {

// client-go's request metrics. Thread-safe.
class RequestMetrics {
 public:
  RequestMetrics(std::shared_ptr<base::MetricSet> set, std::string host);
  RequestMetrics(const RequestMetrics&) = delete;
  RequestMetrics& operator=(const RequestMetrics&) = delete;
  ~RequestMetrics() { Publish(); }

  // `status` is 0 if no reply came.
  void Count(const std::string& method, int status) { Note({method, status}); }
  void Observe(const std::string& method, base::Duration duration) { Note({method, duration}); }

 private:
  struct Sample {
    std::string method;
    std::variant<int, base::Duration> status_or_duration;
  };

  void Note(Sample sample);
  void Publish();
  prometheus::Counter& CounterOf(const std::string& method, int status);
  prometheus::Histogram& HistogramOf(const std::string& method);

  const std::shared_ptr<base::MetricSet> set_;
  const std::string host_;
  std::mutex mutex_;
  // A thread that has waited for a reply finds the series out of the CPU's caches, so they are
  // brought up to date for many requests at once.
  std::vector<Sample> unpublished_;
  // Finding a series in the set costs more than the rest of a request's bookkeeping.
  std::map<std::pair<std::string, int>, prometheus::Counter*> counters_;
  std::map<std::string, prometheus::Histogram*> durations_;
  const base::MetricSet::Updater updater_;
};

}  // namespace davit::kube

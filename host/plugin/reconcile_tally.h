#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "host/base/metrics.h"
#include "host/plugin/job.h"

namespace davit::plugin {

// How a controller's reconciles ended and how long they took. It holds plain numbers, which cost a
// worker far less to change than metrics with locks of their own.
//
// Threading: not synchronized.
class ReconcileTally {
 public:
  void Note(const Job& job, const Outcome& outcome, base::TimePoint now);

  std::uint64_t reconciles() const { return successes_ + requeues_ + errors_; }
  std::uint64_t errors() const { return errors_; }
  // `metrics` must not have these series yet.
  void Publish(const std::string& queue_name, base::MetricSet& metrics) const;

 private:
  // controller-runtime's and client-go's buckets.
  static constexpr std::array<double, 40> kReconcileBounds = {
      0.005, 0.01, 0.025, 0.05, 0.1,  0.15, 0.2,  0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6,
      0.7,   0.8,  0.9,   1,    1.25, 1.5,  1.75, 2,    2.5, 3,    3.5, 4,    4.5, 5,
      6,     7,    8,     9,    10,   15,   20,   25,   30,  40,   50,  60};
  static constexpr std::array<double, 12> kQueueBounds = {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3,
                                                          1e-2, 1e-1, 1,    10,   100,  1000};

  std::uint64_t successes_ = 0;
  std::uint64_t requeues_ = 0;
  double seconds_waited_ = 0;
  double seconds_worked_ = 0;
  // By bucket. The last is for what exceeds every bound.
  std::array<std::uint64_t, kReconcileBounds.size() + 1> reconcile_times_{};
  std::array<std::uint64_t, kQueueBounds.size() + 1> work_times_{};
  std::array<std::uint64_t, kQueueBounds.size() + 1> waits_{};
  std::uint64_t errors_ = 0;
  std::uint64_t terminal_errors_ = 0;
  std::uint64_t panics_ = 0;
};

}  // namespace davit::plugin

#include "host/plugin/client/event_correlator.h"

#include <fmt/core.h>

namespace davit::plugin {
namespace {

constexpr size_t kAggregateThreshold = 10;
constexpr std::chrono::minutes kAggregateInterval(10);
constexpr double kBurst = 25;
constexpr double kPerSecond = 1.0 / 300;

}  // namespace

EventSeries* EventCorrelator::Observe(Event& event) {
  const std::string subject = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", event.api_version, event.kind,
                                          event.name_space, event.name, event.uid, event.type);
  const std::string cause = subject + "\n" + event.reason;
  const size_t message = std::hash<std::string>()(event.message);

  Similar& similar = similar_[cause];
  if (clock_.Now() - similar.last > kAggregateInterval) similar.messages.clear();
  similar.last = clock_.Now();
  if (similar.messages.size() < kAggregateThreshold) similar.messages.insert(message);
  const bool aggregated = similar.messages.size() >= kAggregateThreshold;
  if (aggregated) event.message.insert(0, "(combined from similar events): ");

  EventSeries& series = series_[aggregated ? cause : fmt::format("{}\n{}", cause, message)];
  ++series.count;
  auto& limiter = rate_limiters_[subject];
  if (!limiter) limiter.emplace(clock_, kPerSecond, kBurst);
  return limiter->TryTake() ? &series : nullptr;
}

}  // namespace davit::plugin

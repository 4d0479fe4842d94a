#include "host/cache/batcher.h"

#include <algorithm>
#include <utility>

namespace davit::cache {
namespace {

// A write and its few consequences are no run.
constexpr size_t kShortestRun = 8;
// A pause ends with a wake-up of its own, so it must gather more than one event to save any.
constexpr double kFewestEventsInAPause = 1.5;
// Less than a socket's smallest window. If that filled, the pauses would throttle the server, which
// drops a watch that falls behind.
constexpr double kMostBytesInAPause = 48 << 10U;
// A rate that was seen for a moment says little about a much longer time.
constexpr double kLongestPauseOverElapsed = 2;
// Events come unevenly, so one thin batch does not end a dense run.
constexpr double kWeightOfEarlierBatches = 0.75;
// Nor does a server's hiccup, which counts as one thin batch.
constexpr int kPausesInAHiccup = 5;

}  // namespace

void Batcher::OnEvent(size_t bytes, bool woke_a_plugin) {
  ++batch_.events;
  batch_.bytes += bytes;
  batch_.woke_a_plugin = batch_.woke_a_plugin || woke_a_plugin;
}

base::Duration Batcher::NextPause() {
  if (!batch_.woke_a_plugin && batch_.events < (batching_ ? 1 : kShortestRun)) return {};
  const Batch batch = std::exchange(batch_, {});
  const base::TimePoint now = clock_.Now();
  const base::Duration elapsed = now - std::exchange(since_, now);

  const auto until_full = std::chrono::duration_cast<base::Duration>(
      elapsed *
      std::min(kMostBytesInAPause / static_cast<double>(batch.bytes), kLongestPauseOverElapsed));
  const base::Duration pause = std::min(longest_pause_, until_full);
  const double weight = batching_ ? kWeightOfEarlierBatches : 0;
  recent_events_ = recent_events_ * weight + static_cast<double>(batch.events);
  const bool brief = batching_ && elapsed < longest_pause_ * kPausesInAHiccup;
  recent_time_ = recent_time_ * weight + (brief ? std::min(elapsed, longest_pause_) : elapsed);
  batching_ = !batch.woke_a_plugin && pause * recent_events_ > recent_time_ * kFewestEventsInAPause;
  return batching_ ? pause : base::Duration();
}

}  // namespace davit::cache

#include "host/queue/hot_loop_limiter.h"

#include <algorithm>
#include <utility>

namespace davit::queue {
namespace {

using namespace std::chrono_literals;

constexpr size_t kRememberedVersions = 64;

}  // namespace

std::optional<HotLoopLimiter::Wake> HotLoopLimiter::OnChange(const std::string& key,
                                                             std::string_view version) {
  const auto found = streaks_.find(key);
  if (found == streaks_.end()) return Wake{};
  Streak& streak = found->second;
  if (streak.running && streak.seen_while_running.size() < kRememberedVersions) {
    streak.seen_while_running.emplace_back(version);
    if (streak.runs < kFreeRuns) return Wake{};
    streak.deferred = true;
    return std::nullopt;
  }
  Note(streak, version);
  return Delay(streak);
}

void HotLoopLimiter::Begin(const std::string& key) {
  const auto found = streaks_.find(key);
  if (found == streaks_.end()) return;
  Streak& streak = found->second;
  streak.running = true;
  // A timer or a retry caused this run, so the earlier writes were not a loop.
  if (!std::exchange(streak.self_triggered, false)) streak.runs = 0;
}

std::optional<HotLoopLimiter::Wake> HotLoopLimiter::Finish(const std::string& key,
                                                           const std::vector<ObjectWrite>& writes,
                                                           base::TimePoint now) {
  std::vector<std::string> written;
  for (const ObjectWrite& write : writes) {
    if (!write.version.empty()) written.push_back(write.version);
  }
  if (written.empty()) {
    const auto ended = streaks_.extract(key);
    return ended && ended.mapped().deferred ? std::optional(Wake{}) : std::nullopt;
  }
  Streak& streak = streaks_[key];
  streak.own.insert(streak.own.begin(), written.rbegin(), written.rend());
  streak.own.resize(std::min(streak.own.size(), std::max(kRememberedVersions, written.size())));
  streak.own_sorted = streak.own;
  std::ranges::sort(streak.own_sorted);
  streak.running = false;
  streak.last_object = writes.back().object;
  streak.last_run = now;
  streak.runs = std::min(streak.runs + 1, 2 * kFreeRuns);
  for (const std::string& version : std::exchange(streak.seen_while_running, {})) {
    Note(streak, version);
  }
  if (!std::exchange(streak.deferred, false)) return std::nullopt;
  return Delay(streak);
}

void HotLoopLimiter::ForgetIdleSince(base::TimePoint time) {
  std::erase_if(streaks_, [&](const auto& entry) {
    return !entry.second.running && entry.second.last_run < time;
  });
}

void HotLoopLimiter::Note(Streak& streak, std::string_view version) {
  if (std::binary_search(streak.own_sorted.begin(), streak.own_sorted.end(), version)) {
    streak.self_triggered = true;
  } else {
    streak.runs = 0;
  }
}

HotLoopLimiter::Wake HotLoopLimiter::Delay(const Streak& streak) {
  if (streak.runs < kFreeRuns) return {};
  return {.delay = std::min<base::Duration>(100ms * (1U << (streak.runs - kFreeRuns)), 30s),
          .object = streak.last_object};
}

}  // namespace davit::queue

#include "host/queue/write_rate_limiter.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace davit::queue {

std::optional<WriteRateLimiter::Limit> WriteRateLimiter::Finish(
    const std::string& key, const std::vector<ObjectWrite>& writes, base::TimePoint now) {
  // Several writes to one object in one run count as one.
  std::map<std::string_view, std::pair<size_t, size_t>> by_object;
  const std::hash<std::string> hash;
  for (const ObjectWrite& write : writes) {
    auto& [version_hash, body_hash] = by_object[write.object];
    version_hash = write.version.empty() ? 0 : hash(write.version);
    body_hash += write.body_hash;
  }

  std::optional<Limit> limit;
  for (const auto& [object, hashes] : by_object) {
    const auto [version_hash, body_hash] = hashes;
    History& history = histories_[hash(key + '\0' + std::string(object))];
    const bool changed_nothing =
        std::exchange(history.version_hash, version_hash) == version_hash && version_hash != 0;
    if (changed_nothing) continue;
    const bool repeated = std::ranges::count(history.body_hashes, body_hash) > 0;
    std::shift_right(history.body_hashes.begin(), history.body_hashes.end(), 1);
    history.body_hashes.front() = body_hash;
    history.next_allowed = std::clamp(history.next_allowed, now, now + kBurst) +
                           (repeated ? kRepeatedWriteInterval : kNewWriteInterval);
    const base::Duration delay = history.next_allowed - now - kBurst;
    if (delay > (limit ? limit->delay : base::Duration())) limit = {delay, std::string(object)};
  }
  return limit;
}

void WriteRateLimiter::ForgetIdleSince(base::TimePoint time) {
  std::erase_if(histories_, [&](const auto& entry) { return entry.second.next_allowed < time; });
}

}  // namespace davit::queue

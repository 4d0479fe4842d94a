#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/base/clock.h"

namespace davit::queue {

// One successful write to the API server.
struct ObjectWrite {
  std::string object;   // Such as "nodes/a" or "deployments.apps/default/web".
  std::string version;  // The resulting resource version; empty after some deletes.
  size_t body_hash = 0;
};

// Slows a key that keeps writing one object, whatever wakes it: another key, another plugin or
// another controller. A run that repeats an earlier write is probably undoing somebody's change,
// so it counts for more than one that writes something new.
//
// Threading: not synchronized.
class WriteRateLimiter {
 public:
  // The time between runs once the burst is used up.
  static constexpr base::Duration kRepeatedWriteInterval = std::chrono::seconds(1);
  static constexpr base::Duration kNewWriteInterval = std::chrono::milliseconds(200);
  // A key may be this far ahead of those rates: 20 repeated writes, or 100 new ones.
  static constexpr base::Duration kBurst = std::chrono::seconds(20);

  struct Limit {
    base::Duration delay{};  // Before the key may run again.
    std::string object;
  };

  // Call at the end of each run.
  std::optional<Limit> Finish(const std::string& key, const std::vector<ObjectWrite>& writes,
                              base::TimePoint now);
  void ForgetIdleSince(base::TimePoint time);

 private:
  struct History {
    base::TimePoint next_allowed;  // Each run advances it by its interval.
    size_t version_hash = 0;
    std::array<size_t, 4> body_hashes{};  // Of the last runs.
  };

  // By the hash of key and object, since every write of a busy plugin makes an entry.
  std::unordered_map<size_t, History> histories_;
};

}  // namespace davit::queue

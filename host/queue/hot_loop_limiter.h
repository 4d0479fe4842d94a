#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/base/clock.h"
#include "host/queue/write_rate_limiter.h"

namespace davit::queue {

// Slows a key whose every run writes something that wakes it again. Changes by anybody else pass at
// once. It tells them apart by resource version, and keeps nothing for keys that do not write.
//
// Threading: not synchronized.
class HotLoopLimiter {
 public:
  static constexpr int kFreeRuns = 20;

  struct Wake {
    base::Duration delay{};
    std::string object;  // With a delay: the last that the key wrote.
  };

  // When the key should run for a change to `version`. Nothing: Finish will tell, once it is known
  // whether the running pass wrote that version.
  std::optional<Wake> OnChange(const std::string& key, std::string_view version);

  void Begin(const std::string& key);
  std::optional<Wake> Finish(const std::string& key, const std::vector<ObjectWrite>& writes,
                             base::TimePoint now);

  void ForgetIdleSince(base::TimePoint time);

 private:
  struct Streak {
    int runs = 0;  // That wrote, with no change by another in between.
    bool running = false;
    bool echoed = false;  // One of its own writes has woken it since its last run began.
    bool withheld = false;
    // The versions that it wrote, newest first, and the same to search in.
    std::vector<std::string> own;
    std::vector<std::string> own_sorted;
    std::vector<std::string> seen_while_running;
    std::string last_object;
    base::TimePoint last_run;
  };

  static void Note(Streak& streak, std::string_view version);
  static Wake Delay(const Streak& streak);

  std::unordered_map<std::string, Streak> streaks_;
};

}  // namespace davit::queue

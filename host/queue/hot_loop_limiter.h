#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/base/clock.h"
#include "host/queue/write_rate_limiter.h"

namespace davit::queue {

// Slows a key whose every run makes a write that triggers it again. Changes by others are not
// delayed. It tells the two apart by resource version, and keeps nothing for keys that do not
// write.
//
// Threading: not synchronized.
class HotLoopLimiter {
 public:
  static constexpr int kFreeRuns = 20;

  struct Wake {
    base::Duration delay{};
    std::string object;  // With a delay: the last object that the key wrote.
  };

  // When the key should run for a change to `version`. Nothing if the key is running and may have
  // written that version; Finish then returns the answer.
  std::optional<Wake> OnChange(const std::string& key, std::string_view version);

  void Begin(const std::string& key);
  std::optional<Wake> Finish(const std::string& key, const std::vector<ObjectWrite>& writes,
                             base::TimePoint now);

  void ForgetIdleSince(base::TimePoint time);

 private:
  struct Streak {
    int runs = 0;  // Consecutive runs that wrote, with no change by others in between.
    bool running = false;
    bool self_triggered = false;  // By one of its own writes, since its last run began.
    bool deferred = false;
    // The versions that it wrote, newest first, and a sorted copy for searching.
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

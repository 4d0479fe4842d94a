#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/queue/work_queue.h"

namespace davit::plugin {

// A key whose last reconcile failed.
struct FailingKey {
  std::string key;
  std::string message;
  base::TimePoint time;
  int failures = 0;       // In a row.
  bool terminal = false;  // It is not retried.
  base::TimePoint since;  // When the first of those failures was.
};

// A key that is in a loop of writes.
struct SlowedKey {
  std::string key;
  std::string object;  // What it keeps writing.
  base::TimePoint time;
};

struct RunningKey {
  std::string key;
  base::TimePoint since;
};

// Where one key is in a controller.
struct KeyStatus {
  // Of those that apply, the last in this list counts.
  enum class State { kIdle, kFailed, kScheduled, kBackingOff, kSlowed, kQueued, kRunning };

  State state = State::kIdle;
  std::optional<base::TimePoint> until;  // When it is queued, if it waits for a time.
};

struct ControllerStatus {
  static constexpr size_t kMaxListedKeys = 20;  // In each of the lists.

  std::string name;
  queue::QueueStats queue;
  std::uint64_t reconciles = 0;
  std::uint64_t errors = 0;
  size_t tombstones = 0;
  std::optional<FailingKey> last_error;
  size_t failing_key_count = 0;
  std::vector<FailingKey> failing_keys;  // Terminal ones first, then those that failed most often.
  std::vector<SlowedKey> slowed_keys;
  std::vector<RunningKey> running_keys;  // Oldest first.
};

}  // namespace davit::plugin

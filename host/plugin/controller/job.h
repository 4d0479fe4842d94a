#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "host/kube/resource.h"
#include "host/plugin/telemetry/trigger.h"
#include "host/queue/work_queue.h"
#include "host/queue/write_rate_limiter.h"

namespace davit::plugin {

// A deleted object, kept until a reconcile of it succeeds.
struct Tombstone {
  kube::GroupVersionResource resource;
  std::string key;
  std::string object;  // As the plugin reads it.
  bool rewound = false;
  std::string uid;
  // The watch has a selector, and reports an object that stops matching it as deleted.
  bool may_be_live = false;
  // Set for a watch that was added at run time, which may be gone when the tombstone runs.
  std::string watch_name;
  bool include_unselected = false;
  base::TimePoint added;
};

// A key or tombstone that a worker has taken from the queue.
struct Job {
  queue::Item item;
  std::shared_ptr<const Tombstone> tombstone;  // Null for an ordinary key.
  Trigger trigger;

  const std::string& key() const { return tombstone ? tombstone->key : item.key; }
};

struct Outcome {
  enum class Kind {
    kDone,
    kRequeue,
    kError,
    kTerminal,
    kInterrupted,  // By lost leadership or a stop. It does not count as a failure.
    kSkipped,      // A tombstone whose object still exists.
  };

  static constexpr size_t kMaxKeptMessageBytes = 1024;

  bool failed() const { return kind == Kind::kError || kind == Kind::kTerminal; }

  Kind kind = Kind::kDone;
  base::Duration requeue_after{};
  std::string message;
  bool panicked = false;
  bool crashed = false;
  std::vector<queue::ObjectWrite> writes;
  bool limit_write_rate = true;
};

inline std::string_view NameOf(Outcome::Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"success", "requeue", "error", "terminal-error", "interrupted", "skipped"});
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace davit::plugin

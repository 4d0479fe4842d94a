#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/kube/resource.h"
#include "host/queue/work_queue.h"

namespace davit::plugin {

// A deleted object, kept until a reconcile of it ends done.
struct Tombstone {
  kube::Resource resource;
  std::string key;
  std::string object;  // As the plugin reads it.
  bool rewound = false;
  base::TimePoint buried;
};

// One turn of a worker.
struct Job {
  queue::Item item;
  std::shared_ptr<const Tombstone> tombstone;  // Null for an ordinary key.

  const std::string& key() const { return tombstone ? tombstone->key : item.key; }
};

struct Outcome {
  enum class Kind {
    kDone,
    kRequeue,
    kError,
    kTerminal,
    kInterrupted,  // Through no fault of the key's.
  };

  Kind kind = Kind::kDone;
  base::Duration requeue_after{};
  std::string message;
  bool panicked = false;
  bool crashed = false;
  std::vector<std::string> written_versions;
};

}  // namespace davit::plugin

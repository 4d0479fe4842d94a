#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/base/result.h"

namespace davit::os {

// Runs jobs, oldest first, on threads that start when they are needed and end when they are idle.
// They are never joined, so a job that never returns holds up only its own thread. Thread-safe.
class ThreadPool {
 public:
  ThreadPool(std::string thread_name, size_t most_threads, size_t most_waiting);

  // Fails if too many jobs wait, or if there is no thread and none can be started.
  base::Status Submit(std::function<void()> job);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace davit::os

#pragma once

#include <ctime>
#include <memory>
#include <set>
#include <vector>

#include "host/base/mutex.h"
#include "host/os/subprocess.h"

namespace davit::plugin {

// What one plugin's threads and child processes use. Their clocks are read only on request, so a
// reconcile pays nothing for it. Thread-safe.
class Usage : public std::enable_shared_from_this<Usage> {
 public:
  // Counts the calling thread for its whole life, unless some plugin already does.
  void AddThisThread();
  void AddProcess(std::shared_ptr<os::Subprocess> process);

  // The memory is that of the child processes that still run.
  os::ProcessUsage Total();

 private:
  class Thread;

  base::Mutex mutex_;
  base::Duration ended_ GUARDED_BY(mutex_){};
  std::set<clockid_t> threads_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<os::Subprocess>> processes_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

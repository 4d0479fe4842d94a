#include "host/base/liveness.h"

#include <algorithm>

#include "host/base/mutex.h"

namespace davit::base {
namespace {

struct Loops {
  Mutex mutex;
  std::vector<const MonitoredLoop*> all GUARDED_BY(mutex);
};

Loops& GetLoops() {
  static auto* const loops = new Loops;  // Detached threads may outlive statics.
  return *loops;
}

thread_local MonitoredLoop* this_loop = nullptr;

}  // namespace

MonitoredLoop::MonitoredLoop(std::string name) : name_(std::move(name)) {
  Loops& loops = GetLoops();
  const MutexLock lock(loops.mutex);
  loops.all.push_back(this);
  this_loop = this;
}

MonitoredLoop::~MonitoredLoop() {
  Loops& loops = GetLoops();
  const MutexLock lock(loops.mutex);
  std::erase(loops.all, this);
  this_loop = nullptr;
}

void MonitoredLoop::Heartbeat(std::chrono::nanoseconds next) {
  if (this_loop != nullptr) this_loop->due_ = Clock::now() + std::max(next, {});
}

std::vector<std::string> MonitoredLoop::Stalled(Clock::time_point now) {
  Loops& loops = GetLoops();
  const MutexLock lock(loops.mutex);
  std::vector<std::string> names;
  for (const MonitoredLoop* loop : loops.all) {
    if (now - loop->due_.load() > kGrace) names.push_back(loop->name_);
  }
  return names;
}

}  // namespace davit::base

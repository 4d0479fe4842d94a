#include "host/plugin/telemetry/usage.h"

#include <pthread.h>

#include "host/os/process_metrics.h"

namespace davit::plugin {

// Lives as long as its thread.
class Usage::Thread {
 public:
  explicit Thread(Usage& usage) : usage_(usage.shared_from_this()) {
    pthread_getcpuclockid(pthread_self(), &clock_);
    const base::MutexLock lock(usage_->mutex_);
    usage_->threads_.insert(clock_);
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() {
    const base::MutexLock lock(usage_->mutex_);
    usage_->threads_.erase(clock_);
    usage_->ended_ += os::CpuTime(clock_);
  }

 private:
  const std::shared_ptr<Usage> usage_;
  clockid_t clock_{};
};

void Usage::AddThisThread() { thread_local const Thread thread(*this); }

void Usage::AddProcess(std::shared_ptr<os::Subprocess> process) {
  Total();  // Lets go of those that have ended.
  const base::MutexLock lock(mutex_);
  processes_.push_back(std::move(process));
}

os::ProcessUsage Usage::Total() {
  os::ProcessUsage total;
  const base::MutexLock lock(mutex_);
  std::erase_if(processes_, [&](const auto& process) REQUIRES(mutex_) {
    const auto [cpu, resident_bytes] = process->Usage();
    (resident_bytes ? total.cpu : ended_) += cpu;
    if (resident_bytes) total.resident_bytes = total.resident_bytes.value_or(0) + *resident_bytes;
    return !resident_bytes;
  });
  total.cpu += ended_;
  for (const clockid_t clock : threads_) total.cpu += os::CpuTime(clock);
  return total;
}

}  // namespace davit::plugin

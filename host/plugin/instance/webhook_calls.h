#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/os/thread_pool.h"
#include "host/plugin/instance/hooks.h"
#include "host/plugin/review/review.h"
#include "host/plugin/telemetry/webhook_metrics.h"

namespace davit::plugin {

// Calls an instance's webhooks, each named by its position in the manifest. Thread-safe.
class WebhookCalls {
 public:
  // Both must outlive it. The wakeup of `context` is signalled when TryFinish may succeed.
  WebhookCalls(InstanceContext& context, Hooks& hooks);

  const std::vector<std::string>& paths() const { return paths_; }
  std::optional<size_t> Find(std::string_view path) const;
  const WebhookMetrics& metrics(size_t webhook) const { return metrics_[webhook]; }
  // For the caller to run Call on. Conversions have their own, since admissions may wait for them.
  os::ThreadPool& threads(const WebhookSpec& spec) {
    return spec.is_conversion() ? conversion_threads_ : admission_threads_;
  }

  // Nothing unless it is accepting. `stop` cancels the hook.
  std::optional<Verdict> Call(size_t webhook, const Review& review, const std::stop_token& stop);
  // Logs and counts `verdict`, and applies the failure policy and the plugin's dryRun to it.
  Verdict Conclude(size_t webhook, const Review& review, Verdict verdict) const;

  // Null while the plugin is not started.
  void SetRunner(std::shared_ptr<Runner> runner);
  bool accepting() const;
  // While it is held, a draining instance keeps accepting calls, and does not stop.
  void SetHeld(bool held);
  // Stops accepting, unless it is held. True once no call runs or can begin.
  bool TryFinish();
  // Whether it was called since the last time.
  bool TakeProgress();

 private:
  Verdict Admit(Runner& runner, size_t webhook, const Review& review, const std::stop_token& stop);
  Verdict Convert(Runner& runner, size_t webhook, const Review& review,
                  const std::stop_token& stop);

  InstanceContext& context_;
  Hooks& hooks_;
  std::vector<std::string> paths_;
  std::vector<WebhookMetrics> metrics_;
  os::ThreadPool admission_threads_;
  os::ThreadPool conversion_threads_;

  mutable base::Mutex mutex_;
  std::shared_ptr<Runner> runner_ GUARDED_BY(mutex_);
  bool held_ GUARDED_BY(mutex_) = false;
  bool called_ GUARDED_BY(mutex_) = false;
  int running_ GUARDED_BY(mutex_) = 0;
};

}  // namespace davit::plugin

#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include "host/base/mutex.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/context/instance_context.h"

namespace davit::plugin {

// The operations on an instance's own handle, which the plugin's threads use. Thread-safe.
class InstanceOperations final : public OperationSink {
 public:
  explicit InstanceOperations(std::shared_ptr<InstanceContext> context)
      : context_(std::move(context)) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    context_->telemetry.usage->AddThisThread();
    base::MutexLock lock(mutex_);
    const std::shared_ptr<const LeaderContext> leader = leader_;
    lock.unlock();
    CallContext caller{.leader = leader.get(), .cancel = stopping_.get_token()};
    return context_->Invoke(caller, operation, request, reply);
  }

  void SetLeaderContext(std::shared_ptr<const LeaderContext> leader) {
    const base::MutexLock lock(mutex_);
    leader_ = std::move(leader);
  }

  // Cancels running and future calls, so that the plugin can join its threads.
  void Cancel() { stopping_.request_stop(); }

 private:
  const std::shared_ptr<InstanceContext> context_;
  std::stop_source stopping_;
  base::Mutex mutex_;
  std::shared_ptr<const LeaderContext> leader_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "host/plugin/abi/runner.h"
#include "host/plugin/instance/services.h"

namespace davit::plugin {

// The operations on an instance's own handle, which the plugin's threads use. Thread-safe.
class InstanceOperations final : public OperationSink {
 public:
  explicit InstanceOperations(std::shared_ptr<Services> services)
      : services_(std::move(services)) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Mandate> mandate = mandate_;
    lock.unlock();
    Caller caller{.mandate = mandate.get(), .cancel = stopping_.get_token()};
    return services_->Invoke(caller, operation, request, reply);
  }

  void SetMandate(std::shared_ptr<const Mandate> mandate) {
    const std::lock_guard lock(mutex_);
    mandate_ = std::move(mandate);
  }

  // Cancels its calls, now and from now on, so that the plugin can join its threads.
  void Cancel() { stopping_.request_stop(); }

 private:
  const std::shared_ptr<Services> services_;
  std::stop_source stopping_;
  std::mutex mutex_;
  std::shared_ptr<const Mandate> mandate_;
};

}  // namespace davit::plugin

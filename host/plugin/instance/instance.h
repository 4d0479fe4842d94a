#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/plugin/instance/lifecycle.h"
#include "host/plugin/loader/plugin_binary.h"

namespace davit::plugin {

// All that an instance is made from. A change in any of it takes a new instance.
struct InstanceSpec {
  Options options;
  std::shared_ptr<const PluginBinary> binary;
  std::string settings;  // JSON.
  Manifest manifest;
};

// One run of one plugin with one config: a Lifecycle with its threads. Thread-safe.
//
// A supervisor thread steps the lifecycle, and workers reconcile. These threads own the instance
// and are never joined, since plugin code may never return.
//
// The order of calls: Launch, Subscribe, Activate, the lifecycle's BeginDrain, Retire. The middle
// three may be left out.
class Instance {
 public:
  // Starts every thread that the instance will need, or fails. `on_progress` runs on one of them
  // when the first start hook has returned, and as the instance drains. `clock` must live as long
  // as the process.
  static base::Result<std::shared_ptr<Instance>> Launch(
      const InstanceSpec& spec, const InstanceContext::RetainedState& retained,
      const base::Clock& clock, std::function<void()> on_progress);

  Instance(const InstanceSpec& spec, const InstanceContext::RetainedState& retained,
           const base::Clock& clock);

  // From here on changes are collected for it. `predecessor`, if any, is draining.
  void Subscribe(cache::InformerSource& informers, const Instance* predecessor);
  // Lets it handle changes, and lead. It takes over what `predecessor`, now drained or revoked,
  // left.
  void Activate(const Instance* predecessor);
  // Revokes it, and lets go of its caches.
  void Retire();

  Lifecycle& lifecycle() { return lifecycle_; }
  Lifecycle::Status status() const { return lifecycle_.status(); }
  bool stopped() const { return status().state == Lifecycle::State::kStopped; }
  const InstanceContext& context() const { return *context_; }

 private:
  void Supervise(const std::function<void()>& on_progress);

  const std::shared_ptr<InstanceContext> context_;
  Lifecycle lifecycle_;
};

}  // namespace davit::plugin

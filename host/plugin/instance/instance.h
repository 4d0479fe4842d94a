#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/kube/connection.h"
#include "host/plugin/controller/explanation.h"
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

// Loads the plugin's code, in this process or in a child. `on_exit` runs when that child ends.
base::Result<std::shared_ptr<Runner>> StartRunner(const PluginBinary& binary,
                                                  const Options& options,
                                                  std::shared_ptr<OperationSink> own_handle,
                                                  std::function<void()> on_exit);

// What all instances share. `clock` must live as long as the process.
struct InstanceDependencies {
  kube::Connection& connection;
  std::shared_ptr<net::WebClient> web;
  const base::Clock& clock;
  // Runs on an instance's thread when its first start hook has returned, and as it drains.
  std::function<void()> on_progress;
  std::function<decltype(StartRunner)> start_runner = StartRunner;
  std::string host_namespace;
  size_t history_bytes = History::kDefaultBytes;  // For each plugin.
};

// Messages about the state of an instance's caches.
struct CacheHealth {
  std::vector<std::string> unsynced;  // One for each required cache that is not synced.
  bool refused = false;               // The server refuses to list or watch one of those.
  std::vector<std::string> problems;  // Of the other caches.
};

// One run of one plugin with one config: a Lifecycle with its threads. Thread-safe.
//
// A supervisor thread steps the lifecycle, workers reconcile, and each task has a thread. These
// threads own the instance and are never joined, since plugin code may never return.
//
// The order of calls: Launch, Subscribe, Activate, the lifecycle's BeginDrain, Retire. The middle
// three may be left out.
class Instance {
 public:
  // Starts every thread that the instance will need, or fails. It shares the metrics, connections
  // and controllers of `predecessor`, if there is one.
  static base::Result<std::shared_ptr<Instance>> Launch(const InstanceSpec& spec,
                                                        const Instance* predecessor,
                                                        const InstanceDependencies& dependencies);

  // Starts to collect changes for it. `predecessor`, if any, is draining.
  void Subscribe(cache::InformerSource& informers, const Instance* predecessor);
  // Lets it handle changes, and lead. It takes over the unfinished work of `predecessor`, which
  // must be drained or revoked.
  void Activate(const Instance* predecessor);
  // Revokes it, and unsubscribes from its caches.
  void Retire();
  // Calls Controller::Tidy on each controller. Call about once a minute.
  void Tidy();

  Lifecycle& lifecycle() { return lifecycle_; }
  Lifecycle::Status status() const { return lifecycle_.status(); }
  bool stopped() const { return status().state == Lifecycle::State::kStopped; }
  // Whether it does nothing more, but for answering webhooks.
  bool drained() const { return status().drained || stopped(); }
  WebhookCalls& webhooks() { return lifecycle_.webhooks(); }
  const Options& options() const { return context_->options; }
  const Manifest& manifest() const { return context_->manifest; }
  const std::string& name() const { return context_->options.name; }
  Telemetry& telemetry() const { return context_->telemetry; }
  // Its connections, with the host's identity.
  const std::shared_ptr<kube::Api>& api() const { return context_->retained.api; }
  std::uint64_t restarts() const;
  // Takes no lock of a controller or a store.
  CacheHealth cache_health() const;
  std::string handler_problem() const { return lifecycle_.hooks().HandlerProblem(); }
  TaskPool::Health task_health() const { return lifecycle_.tasks().health(); }

  // These take each controller's lock.
  base::ShardBits ShardsWithDeletes(size_t count, base::TimePoint before) const;
  Explanation Explain(const std::string& key) const;
  std::vector<ControllerStatus> controller_statuses() const;
  void CollectMetrics(std::vector<std::shared_ptr<const observe::MetricSet>>& sets) const;

 private:
  Instance(const InstanceSpec& spec, const Instance* predecessor,
           const InstanceDependencies& dependencies);
  void Supervise(const std::function<void()>& on_progress);

  const std::shared_ptr<InstanceContext> context_;
  Lifecycle lifecycle_;
};

}  // namespace davit::plugin

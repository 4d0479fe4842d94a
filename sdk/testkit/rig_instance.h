#pragma once

#include <memory>
#include <optional>
#include <string>

#include "davit/testing/plugin_rig.h"
#include "host/plugin/instance/lifecycle.h"
#include "sdk/testkit/recorder.h"
#include "sdk/testkit/rig_clock.h"
#include "sdk/testkit/rig_webhooks.h"

namespace davit::testing {

// One instance of a plugin on the host's lifecycle, with the caller's thread in place of the
// host's. A failed hook throws davit::Error, unless it is a reconcile, a task, a webhook or the
// readiness check.
//
// Threading: not synchronized.
class RigInstance {
 public:
  // Loads the file and checks the settings. `clock` and `recorder` must outlive it.
  RigInstance(const RigOptions& options, std::shared_ptr<kube::Api> api,
              std::shared_ptr<net::WebClient> web, RigClock& clock, Recorder& recorder);
  RigInstance(const RigInstance&) = delete;
  RigInstance& operator=(const RigInstance&) = delete;
  ~RigInstance();

  const Json& manifest() const { return manifest_; }
  const std::vector<plugin::Crd>& crds() const { return context_->manifest.crds; }
  std::string not_ready() const { return lifecycle_->tasks().health().not_ready; }
  RigWebhooks webhooks() { return {context_->manifest.webhooks, lifecycle_->webhooks()}; }

  void Start(cache::InformerSource& informers);
  void SetLeading(bool leading);
  // Runs every hook that is due, but for reconciles and tasks.
  void RunHooks();
  // Runs one task that is due, until it ends or sleeps. False if there is none.
  bool RunTask();
  // When a task or a key is next due.
  std::optional<base::TimePoint> NextDue();
  // Nothing if no key is due, or the instance does not lead.
  std::optional<Outcome> ReconcileNext();
  Outcome Reconcile(const std::string& key, const std::string& controller);

 private:
  plugin::Manifest Describe(const RigOptions& options, const std::string& name);
  // Nothing if the plugin was not called.
  std::optional<Outcome> Run(size_t controller, const plugin::Job& job);

  RigClock& clock_;
  std::string settings_;
  Json manifest_;
  std::shared_ptr<plugin::InstanceContext> context_;
  // A separate clock for the lifecycle, so that its backoffs can end without making the queues'
  // retries due.
  StillClock hook_clock_;
  std::shared_ptr<RecordingRunner> runner_;
  std::optional<plugin::Lifecycle> lifecycle_;
  std::shared_ptr<election::Term> term_;  // Null on a standby.
};

}  // namespace davit::testing

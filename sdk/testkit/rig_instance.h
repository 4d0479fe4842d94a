#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "davit/testing/plugin_rig.h"
#include "host/plugin/instance/lifecycle.h"
#include "sdk/testkit/recorder.h"

namespace davit::testing {

// A fake clock that moves only on request, so that the test decides when retries and delays are
// due.
class StillClock final : public base::Clock {
 public:
  TimePoint Now() const override { return TimePoint(base::Duration(now_.load())); }
  std::chrono::system_clock::time_point WallNow() const override {
    return std::chrono::system_clock::now();
  }
  bool SleepFor(base::Duration duration, const std::stop_token& /*stop*/) const override {
    now_ += duration.count();
    return true;
  }

 private:
  mutable std::atomic<base::Duration::rep> now_ = 1;
};

// One instance of a plugin on the host's lifecycle, with the caller's thread in place of the
// host's. Any hook but a reconcile that fails throws davit::Error.
//
// Threading: not synchronized.
class RigInstance {
 public:
  // Loads the file and checks the settings. `clock` and `recorder` must outlive it.
  RigInstance(const RigOptions& options, std::shared_ptr<kube::Api> api,
              std::shared_ptr<net::WebClient> web, const base::Clock& clock, Recorder& recorder);
  RigInstance(const RigInstance&) = delete;
  RigInstance& operator=(const RigInstance&) = delete;
  ~RigInstance();

  const Json& manifest() const { return manifest_; }

  void Start(cache::InformerSource& informers);
  void SetLeading(bool leading);
  // Runs every hook but reconcile that is due.
  void RunHooks();
  // Nothing if no key is due, or the instance does not lead.
  std::optional<Outcome> ReconcileNext();
  Outcome Reconcile(const std::string& key, const std::string& controller);

 private:
  plugin::Manifest Describe(const RigOptions& options, const std::string& name);
  // Nothing if the plugin was not called.
  std::optional<Outcome> Run(size_t controller, const plugin::Job& job);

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

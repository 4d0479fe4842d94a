#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <condition_variable>
#include <map>

#include "host/config/settings.h"
#include "host/reload/rollout.h"
#include "tests/support/eventually.h"
#include "tests/unit/cache/recorder.h"

namespace davit::reload {

// What the fake plugins do, and what they have been asked. An entry names a plugin, its version and
// a hook: "a@1 start". Thread-safe.
class Script {
 public:
  void Answer(const std::string& hook, davit_status status) {
    const base::MutexLock lock(mutex_);
    answers_[hook] = status;
  }

  // The hook does not return until Resume.
  void Block(const std::string& hook) {
    const base::MutexLock lock(mutex_);
    blocked_[hook] = false;
  }

  void Resume() {
    const base::MutexLock lock(mutex_);
    blocked_.clear();
    resumed_.notify_all();
  }

  // Whether a thread waits in a hook of any version of the plugin. `hook` may be empty, for any.
  bool IsBlocked(const std::string& plugin, const std::string& hook) const {
    const base::MutexLock lock(mutex_);
    return std::ranges::any_of(blocked_, [&](const auto& one) {
      return one.second && one.first.starts_with(plugin + "@") && one.first.ends_with(hook);
    });
  }

  davit_status Call(const std::string& hook) {
    base::MutexLock lock(mutex_);
    calls_.push_back(hook);
    if (blocked_.contains(hook)) blocked_[hook] = true;
    while (blocked_.contains(hook)) resumed_.wait(lock);
    return answers_.contains(hook) ? answers_[hook] : DAVIT_OK;
  }

  [[nodiscard]] bool Await(const std::string& hook) const {
    return test::Eventually([&] {
      const base::MutexLock lock(mutex_);
      return std::ranges::count(calls_, hook) > 0;
    });
  }

  std::vector<std::string> TakeCalls() {
    const base::MutexLock lock(mutex_);
    return std::exchange(calls_, {});
  }

 private:
  mutable base::Mutex mutex_;
  std::condition_variable resumed_;
  std::map<std::string, davit_status> answers_ GUARDED_BY(mutex_);
  std::map<std::string, bool> blocked_ GUARDED_BY(mutex_);  // True once it is called.
  std::vector<std::string> calls_ GUARDED_BY(mutex_);
};

class ScriptedRunner : public plugin::Runner {
 public:
  ScriptedRunner(Script& script, std::string id, plugin::Isolation isolation)
      : script_(script), id_(std::move(id)), isolation_(isolation) {}

  plugin::HookResult Call(const plugin::HookRequest& request,
                          plugin::OperationSink& /*operations*/) override {
    const davit_status status =
        script_.Call(id_ + " " + std::string(plugin::FindHook(request.hook).name));
    return {status, status == DAVIT_OK ? "" : plugin::MessagePayload("no")};
  }

  void Kill(const std::string& /*cause*/) override {
    if (isolation_ == plugin::Isolation::kProcess) script_.Resume();
  }

 private:
  Script& script_;
  const std::string id_;
  const plugin::Isolation isolation_;
};

// A server that answers only access reviews.
class ReviewServer : public kube::Connection, private kube::Api {
 public:
  std::string server() const override { return "fake"; }
  std::string default_namespace() const override { return "default"; }

  std::shared_ptr<kube::Api> NewApi(std::shared_ptr<observe::MetricSet> /*metrics*/) override {
    ++transports;
    return {static_cast<kube::Api*>(this), [this](kube::Api* /*api*/) { --transports; }};
  }
  std::shared_ptr<kube::Api> NewElectionApi(std::shared_ptr<observe::MetricSet> metrics) override {
    return NewApi(std::move(metrics));
  }

  std::atomic<int> transports = 0;  // Those that are still held.
  net::Response review{200, {}, R"({"status":{"allowed":true}})"};

 private:
  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& /*options*/) override {
    return review;
  }
  base::Result<net::Response> Stream(const net::Request& /*request*/,
                                     const net::CallOptions& /*options*/,
                                     net::BodySink& /*sink*/) override {
    return net::Response{404};
  }
};

// A leader with real instances of fake plugins. "a@1" is version 1 of plugin "a". Each has one
// controller with one constant key, so it reconciles once when it starts to lead.
class RolloutFixture : public ::testing::Test, private cache::InformerSource {
 protected:
  RolloutFixture() {
    observe::SetLogLevel(observe::LogLevel::kError);
    registry_->SetTerm(
        std::make_shared<election::Term>(clock_, clock_.Now() + std::chrono::hours(24)));
  }

  // The instances' threads are detached, and use the members of this class. An instance frees its
  // transport after all else that does.
  void TearDown() override {
    script_.Resume();
    rollout_.reset();
    for (const auto& instance : registry_->instances()) instance->lifecycle().BeginDrain();
    registry_.reset();
    progress_.clear();
    ASSERT_TRUE(test::Eventually([this] { return server_.transports == 0; }));
  }

  void Configure(const std::vector<std::string>& ids) {
    config_.plugins.clear();
    for (const std::string& id : ids) {
      options_.name = id.substr(0, id.find('@'));
      config_.plugins.push_back(
          {.options = options_,
           .path = id,
           .place = "davit.yaml",
           .settings = config::NewPluginSettings(yaml::YamlNode::Parse("{}", "davit.yaml"))});
    }
  }

  // Plans and starts a rollout of `config_`. Returns its error, or nothing if it can be committed.
  std::string StartRollout(bool reload = true) {
    rollout_.reset();
    try {
      auto rollout = std::make_unique<Rollout>(config_, *registry_, loader_);
      rollout->Start(dependencies_, reload);
      rollout_ = std::move(rollout);
      return "";
    } catch (const base::StatusError& error) {
      return error.what();
    }
  }

  std::string Reload(const std::vector<std::string>& ids) {
    Configure(ids);
    return StartRollout();
  }

  bool Commit() { return rollout_ && rollout_->Commit(); }

  // Starts the plugins, waits for their first reconciles, and forgets the calls so far.
  void Lead(const std::vector<std::string>& ids) {
    EXPECT_EQ(Reload(ids), "");
    EXPECT_TRUE(Commit());
    for (const std::string& id : ids) EXPECT_TRUE(script_.Await(id + " reconcile"));
    script_.TakeCalls();
  }

  // For example "a@1 running".
  std::vector<std::string> States() const {
    std::vector<std::string> states;
    for (const auto& [name, entry] : registry_->entries()) {
      states.push_back(entry.plugin->binary->path + " " +
                       std::string(StateName(StatusOf(entry, clock_.Now()).state)));
    }
    return states;
  }

  // Lets each instance start or stop as far as it can. Fake time passes only if none of them has
  // got further since the last call, so that no result depends on the speed of a thread.
  void WaitForProgress(base::Duration longest) {
    bool progressed = false;
    for (const auto& instance : registry_->instances()) {
      EXPECT_TRUE(test::Eventually([&] { return IsSettled(*instance); }));
      const std::pair now(instance->status().first_start.has_value(), instance->stopped());
      if (std::exchange(progress_[instance], now) != now) progressed = true;
    }
    if (progressed) return;
    clock_.Advance(longest);
    after_time_passes_();
  }

  base::Duration Elapsed() const { return clock_.Now().time_since_epoch(); }

  test::FakeClock clock_;
  Script script_;
  ReviewServer server_;
  cache::Cache pods_;
  std::optional<Registry> registry_{std::in_place};
  config::HostConfig config_;
  plugin::Options options_;                          // For Configure.
  std::map<std::string, std::string> declarations_;  // More members of the manifest of "a@1".
  std::function<void()> after_time_passes_ = [] {};
  PluginLoader loader_{
      [](const config::HostConfig& /*host*/, const config::PluginConfig& config) {
        return std::make_shared<plugin::PluginBinary>(
            plugin::PluginBinary{.path = config.path, .sha256 = config.path});
      },
      [this](const config::PluginConfig& config, std::shared_ptr<const plugin::PluginBinary> file) {
        return LoadedPlugin{config, std::move(file), "{}", ManifestOf(config)};
      }};
  Dependencies dependencies_{
      {server_, nullptr, clock_, [] {},
       [this](const plugin::PluginBinary& binary, const plugin::Options& options,
              const auto& /*own_handle*/, const auto& /*on_exit*/) {
         return std::shared_ptr<plugin::Runner>(
             std::make_shared<ScriptedRunner>(script_, binary.path, options.isolation));
       }},
      *this,
      [] { return base::Ok{}; },
      [this](base::Duration longest) { WaitForProgress(longest); }};
  std::unique_ptr<Rollout> rollout_;

 private:
  std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& /*key*/) override {
    return pods_.informer;
  }

  plugin::Manifest ManifestOf(const config::PluginConfig& config) {
    return *plugin::ParseManifest(fmt::format(
        R"({{"name":"{}","version":"{}","controllers":[{{"name":"c","keys":["k"]}}]{}}})",
        config.options.name, config.path.substr(config.path.find('@') + 1),
        declarations_.contains(config.path) ? "," + declarations_[config.path] : ""));
  }

  bool IsSettled(const plugin::Instance& instance) const {
    const plugin::Lifecycle::Status status = instance.status();
    if (status.drain_requested) return instance.stopped() || script_.IsBlocked(instance.name(), "");
    return status.first_start || script_.IsBlocked(instance.name(), "start");
  }

  // Whether each instance had started and stopped, as of the last WaitForProgress.
  std::map<std::shared_ptr<plugin::Instance>, std::pair<bool, bool>> progress_;
};

}  // namespace davit::reload

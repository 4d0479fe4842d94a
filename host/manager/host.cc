#include "host/manager/host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "host/base/liveness.h"
#include "host/base/version.h"
#include "host/endpoints/endpoints.h"
#include "host/os/memory.h"
#include "host/os/thread.h"
#include "host/plugin/loader/crash_report.h"

namespace davit::manager {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kTick = 1s;
constexpr base::Duration kStandbyMemory = 10min;

template <typename Unit>
void ReadFromEnvironment(const char* variable, int low, int high, Unit& duration) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return;
  const std::int64_t count = json::JsonView::Trusted(text).Int().value_or(-1);
  if (count < low || count > high) {
    throw base::InvalidInput(
        fmt::format("{} must be a whole number from {} to {}", variable, low, high));
  }
  duration = Unit(count);
}

cache::WatchTiming ReadWatchTiming() {
  cache::WatchTiming timing;
  ReadFromEnvironment("DAVIT_WATCH_TIMEOUT_SECONDS", 1, 3600, timing.timeout);
  std::chrono::milliseconds ignored{};
  ReadFromEnvironment("DAVIT_WATCH_BATCH_MILLISECONDS", 0, 100, ignored);
  return timing;
}

void PrepareStateDir(const config::HostConfig& config) {
  if (config.state_dir.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(config.state_dir, error);
  if (!error && access(config.state_dir.c_str(), W_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw base::InvalidInput(config.file + ": stateDir: " + config.state_dir + ": " +
                             error.message());
  }
}

}  // namespace

Host::Host(HostOptions options)
    : options_(std::move(options)), source_(options_.config_file, options_.dry_run) {}

void Host::Start() {
  first_config_ = source_.Read();
  const config::HostConfig& config = first_config_;
  observe::SetLogLevel(config.log_level);
  observe::SetLogFormat(config.log_format);
  PrepareStateDir(config);
  plugin::InstallCrashReport(config.state_dir, config.log_format == observe::LogFormat::kJson);
  reload::Rollout rollout(config, registry_);

  kube::ConnectOptions connect = options_.connect;
  connect.lease_in_default_namespace =
      config.election_enabled && config.election.name_space.empty();
  connection_ = kube::Connection::Open(connect);
  if (config.election_enabled && !options_.dry_run) {
    lease_ = config.election;
    if (lease_->name_space.empty()) lease_->name_space = connection_->default_namespace();
  }
  const auto api = connection_->NewApi(metrics_);
  informers_ = std::make_unique<cache::InformerFactory>(api, clock_, ReadWatchTiming());
  dependencies_ = std::make_unique<reload::Dependencies>(
      reload::Dependencies{*connection_, *informers_, net::NewWebClient(), clock_,
                           [this] {
                             rollout_wakeup_.Signal();
                             main_wakeup_.Signal();
                           },
                           rollout_wakeup_});
  rollout.Start(*dependencies_, false);
  rollout.Commit();
  access_ = std::make_unique<AccessCheck>(api);
  source_.Accept();
  shutdown_timeout_ = config.shutdown_timeout;
  CheckAccess();

  auto server =
      net::HttpServer::Listen(config.server_address,
                              [this](const net::Request& request) {
                                return endpoints::Answer(request, [this] { return Look(); });
                              },
                              {.is_slow = endpoints::IsSlowToAnswer});
  if (!server)
    throw base::StatusError(base::ErrorKind::kFailed, "server.address: " + server.error().message);
  server_ = std::move(*server);
  observe::Logger().Info("serving",
                         {{"address", server_->address()}, {"version", base::Version()}});
}

void Host::Run() {
  const base::MonitoredLoop loop("the main loop");
  RunLeaderElection();
  std::jthread follower =
      os::StartThread("config", [this](const std::stop_token& stop) { FollowConfig(stop); });
  while (!stop_requested_) {
    Tick();
    main_wakeup_.Wait(kTick);
  }
  // It may be waiting for a plugin, and the closed registry keeps it from starting anything.
  follower.request_stop();
  follower.detach();
  Shutdown();
}

void Host::RequestStop() {
  stop_requested_ = true;
  main_wakeup_.Signal();
}

void Host::RequestReload() {
  reload_requested_ = true;
  config_wakeup_.Signal();
}

void Host::RunLeaderElection() {
  if (!lease_) {
    observe::Logger().Info(options_.dry_run ? "dry run: nothing is changed, and no Lease is taken"
                                            : "leader election is off");
    registry_.SetTerm(std::make_shared<election::Term>(clock_, base::TimePoint::max()));
    return;
  }
  auto election =
      election::Election::Start(connection_->NewElectionApi(metrics_), *lease_, metrics_,
                                [this](const auto& term) { registry_.SetTerm(term); });
  const base::MutexLock lock(mutex_);
  election_ = std::move(election);
}

void Host::FollowConfig(const std::stop_token& stop) {
  const base::MonitoredLoop loop("reloading the config");
  while (!stop.stop_requested()) {
    if (reload_requested_.exchange(false) || source_.Changed(clock_, stop)) Reload();
    if (rollout_) CommitRollout();
    // A stuck hook may have let go of a cache at last. A failure is tried again at the next tick.
    static_cast<void>(informers_->Sync());
    config_wakeup_.Wait(kTick);
  }
}

void Host::Reload() {
  std::string refusal;
  try {
    const config::HostConfig config = source_.Read();
    reload::RequireNoRestart(first_config_, config);
    auto rollout = std::make_unique<reload::Rollout>(config, registry_);
    rollout->Start(*dependencies_, true);
    // Nothing has changed up to here, and nothing fails from here on.
    observe::SetLogLevel(config.log_level);
    rollout_ = std::move(rollout);
    source_.Accept();
    shutdown_timeout_ = config.shutdown_timeout;
  } catch (const std::runtime_error& error) {
    refusal = error.what();
    observe::Logger().Error("reload refused; all runs as before", {{"error", refusal}});
  }
  if (refusal.empty()) CommitRollout();
  os::ReturnFreeMemory();
  const base::MutexLock lock(mutex_);
  ++reload_.attempts;
  if (!refusal.empty()) ++reload_.failures;
  reload_.refusal = std::move(refusal);
}

void Host::CommitRollout() {
  const bool complete = rollout_->Commit();
  CheckAccess();
  if (complete) {
    rollout_ = nullptr;
    observe::Logger().Info("config reloaded");
  }
  const base::MutexLock lock(mutex_);
  reload_.pending = !complete;
  if (complete) ++reload_.successes;
}

void Host::CheckAccess() {
  AccessCheck::Needs needs;
  if (lease_) needs[""] = config::LeaseAccess(*lease_);
  for (const auto& [name, entry] : registry_.entries()) {
    needs[name] = plugin::AccessOf(entry.plugin->manifest);
  }
  access_->Require(std::move(needs));
}

void Host::Tick() {
  const base::TimePoint now = clock_.Now();
  const auto instances = registry_.instances();
  for (const auto& instance : instances) instance->lifecycle().hooks().CancelOverdue();
  ReportWaiting(now);
  if (now < tidy_at_) return;

  tidy_at_ = now + 1min;
  // While nobody is known to lead, nobody else is doing this work, so it is kept.
  const election::LeaderStatus election_status =
      election_ ? election_->status() : election::LeaderStatus();
  const bool another_leads = !registry_.leading() && election_status.problem.empty() &&
                             !election_status.holder.empty() &&
                             election_status.holder != election_status.identity;
  for (const auto& instance : instances) {
    if (another_leads) instance->lifecycle().Forget(now - kStandbyMemory);
    for (const auto& controller : instance->context().retained.controllers) controller->Tidy();
  }
}

void Host::ReportWaiting(base::TimePoint now) {
  std::map<std::string, std::string> waiting;
  for (const auto& [name, entry] : registry_.entries()) {
    const reload::PluginStatus status = reload::StatusOf(entry, now);
    if (status.state != reload::PluginState::kWaiting &&
        status.state != reload::PluginState::kFailed)
      continue;
    waiting[name] = status.message;
    if (status.state == reload::PluginState::kWaiting &&
        reported_waiting_[name] != status.message) {
      observe::Logger().Error("plugin is waiting", {{"plugin", name}, {"cause", status.message}});
    }
  }
  reported_waiting_ = std::move(waiting);
}

void Host::Shutdown() {
  observe::Logger().Info("stopping");
  const base::Duration timeout = shutdown_timeout_;
  const base::Duration reserve = std::min<base::Duration>(timeout / 5, 2s);
  const base::TimePoint drain_until = clock_.Now() + timeout - reserve;
  if (election_) election_->StopContending();
  registry_.Close();
  const auto instances = registry_.instances();
  for (const auto& instance : instances) instance->lifecycle().BeginDrain();

  while (!std::ranges::all_of(instances, &plugin::Instance::stopped) &&
         clock_.Now() < drain_until) {
    for (const auto& instance : instances) instance->lifecycle().hooks().CancelOverdue();
    main_wakeup_.Wait(std::min(kTick, drain_until - clock_.Now()));
  }
  for (const auto& instance : instances) {
    if (instance->stopped()) continue;
    observe::Logger().Warn("it did not stop within shutdownTimeout",
                           {{"plugin", instance->context().options.name}});
  }
  const auto is_idle = [](const auto& instance) { return instance->status().idle; };
  if (election_ && std::ranges::all_of(instances, is_idle)) {
    election_->Release(std::min<base::Duration>(drain_until + reserve / 2 - clock_.Now(), 5s));
  } else if (election_ && registry_.leading()) {
    observe::Logger().Warn("work is still running, so the Lease is left to expire");
  }
  observe::Logger().Info("stopped");
}

endpoints::Snapshot Host::Look() const {
  endpoints::Snapshot snapshot{.now = clock_.Now(),
                               .wall_now = clock_.WallNow(),
                               .leader = registry_.leading(),
                               .dry_run = options_.dry_run,
                               .server = connection_->server(),
                               .lease = lease_ ? lease_->name_space + "/" + lease_->name : "",
                               .caches = informers_->statuses(),
                               .host_metrics = metrics_};
  for (const auto& [name, entry] : registry_.entries()) {
    snapshot.plugins.push_back(
        {entry, reload::StatusOf(entry, snapshot.now), access_->Missing(name)});
  }
  const base::MutexLock lock(mutex_);
  if (lease_) snapshot.election = election_ ? election_->status() : election::LeaderStatus();
  snapshot.reload = reload_;
  return snapshot;
}

}  // namespace davit::manager

#include "host/manager/host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "host/base/liveness.h"
#include "host/base/version.h"
#include "host/endpoints/endpoints.h"
#include "host/manager/refusal_event.h"
#include "host/manager/shutdown.h"
#include "host/os/thread.h"
#include "host/plugin/loader/crash_report.h"

namespace davit::manager {
namespace {

using namespace std::chrono_literals;

// How long a standby keeps queued keys and tombstones.
constexpr base::Duration kStandbyRetention = 10min;

template <typename Unit>
void ReadFromEnvironment(const char* variable, int low, int high, Unit& value) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return;
  const std::int64_t count = json::JsonView::Trusted(text).Int().value_or(-1);
  if (count < low || count > high) {
    throw base::InvalidInput(
        fmt::format("{} must be a whole number from {} to {}", variable, low, high));
  }
  value = Unit(count);
}

cache::WatchTiming ReadWatchTiming() {
  cache::WatchTiming timing;
  ReadFromEnvironment("DAVIT_WATCH_TIMEOUT_SECONDS", 1, 3600, timing.timeout);
  std::chrono::milliseconds ignored{};
  ReadFromEnvironment("DAVIT_WATCH_BATCH_MILLISECONDS", 0, 100, ignored);
  return timing;
}

size_t ReadHistoryBytes() {
  size_t kib = plugin::History::kDefaultBytes / 1024;
  ReadFromEnvironment("DAVIT_HISTORY_KIB", 0, 1 << 20, kib);
  return kib * 1024;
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
    : options_(std::move(options)), reloader_(options_.config_file, options_.dry_run, registry_) {}

void Host::Start(std::function<void(const std::exception&)> on_failure) {
  config_thread_ = os::StartThread(
      "config", [this, on_failure = std::move(on_failure)](const std::stop_token& stop) {
        try {
          Load();
          Serve(stop);
        } catch (const std::exception& error) {
          on_failure(error);
          return;
        }
        FollowConfig(stop);
      });
}

void Host::Stop() {
  // Not joined: it may be waiting for a plugin. The closed registry keeps it from starting another.
  config_thread_.request_stop();
  base::MutexLock lock(mutex_);
  if (!started_) return;
  election::Election* const election = election_.get();
  lock.unlock();
  if (webhooks_) webhooks_->BeginStop();
  Shutdown(
      registry_, election, reloader_.shutdown_timeout(), clock_,
      [this](base::Duration longest) { shutdown_wakeup_.Wait(longest); },
      [this](base::TimePoint latest) {
        if (webhooks_) webhooks_->FinishStop(latest);
      });
}

void Host::Load() {
  first_config_ = reloader_.ReadConfig();
  const config::HostConfig& config = first_config_;
  observe::SetLogLevel(config.log_level);
  observe::SetLogFormat(config.log_format);
  PrepareStateDir(config);
  if (config.server_tls.enabled()) certificate_.emplace(config.server_tls);
  plugin::InstallCrashReport(config.state_dir, config.log_format == observe::LogFormat::kJson);
  reloader_.PlanStart();

  kube::ConnectOptions connect = options_.connect;
  connect.lease_in_default_namespace =
      (config.election_enabled || config.webhooks.enabled()) && config.election.name_space.empty();
  connection_ = kube::Connection::Open(connect);
  const election::Settings lease = config.election.In(connection_->default_namespace());
  if (config.election_enabled && !options_.dry_run) lease_ = lease;
  api_ = connection_->NewApi(metrics_);
  informers_ = std::make_unique<cache::InformerFactory>(
      api_, clock_, ReadWatchTiming(), config.protobuf ? &protobuf_table_ : nullptr);
  const auto on_progress = [this] {
    rollout_wakeup_.Signal();
    shutdown_wakeup_.Signal();
  };
  dependencies_ = std::make_unique<reload::Dependencies>(
      reload::Dependencies{{*connection_, net::NewWebClient(), clock_, on_progress},
                           *informers_,
                           [this] { return informers_->Sync(); },
                           [this](base::Duration longest) { rollout_wakeup_.Wait(longest); }});
  dependencies_->host_namespace = lease.name_space;
  dependencies_->history_bytes = ReadHistoryBytes();
  access_ = std::make_unique<AccessCheck>(api_, lease.name_space);
  if (config.webhooks.enabled() && !options_.dry_run)
    webhook_settings_.emplace(config, lease.name_space);
  const auto on_refusal = [this, lease](const std::string& cause) {
    if (!options_.dry_run) RecordRefusedReload(*api_, {lease.name, lease.name_space}, cause);
  };
  reloader_.Start(*dependencies_, ShareCrashMarks().value_or(CrashMarks()),
                  {.on_rollout = [this] { OnRollout(); }, .on_refusal = on_refusal});
  if (webhook_settings_) {
    webhooks_ = std::make_unique<webhooks::Server>(
        *webhook_settings_, webhooks::Cluster{api_, *informers_, clock_}, registry_, *metrics_);
  }
}

void Host::Serve(const std::stop_token& stop) {
  const auto answer = [this](const net::Request& request) {
    return endpoints::Answer(request, std::bind_front(&Host::TakeSnapshot, this), registry_);
  };
  net::ServerOptions options{.is_slow = std::not_fn(endpoints::IsProbe)};
  if (certificate_) options.certificate = [this] { return certificate_->Current(); };
  if (first_config_.server_auth) {
    if (!certificate_)
      observe::Logger().Warn(
          "server.auth is on without server.tls, so tokens are sent in the clear");
    authorizer_.emplace(connection_->NewApi(metrics_), clock_);
    options.authorize = std::bind_front(&endpoints::Authorizer::Authorize, &*authorizer_);
  }
  auto server = net::HttpServer::Listen(first_config_.server_address, answer, options);
  if (!server)
    throw base::StatusError(base::ErrorKind::kFailed, "server.address: " + server.error().message);
  server_ = std::move(*server);

  // Under the lock, so that Stop either prevents the election or finds it running.
  const base::MutexLock lock(mutex_);
  if (stop.stop_requested()) return;
  observe::Logger().Info("serving",
                         {{"address", server_->address()}, {"version", base::Version()}});
  RunLeaderElection();
  started_ = true;
}

void Host::RunLeaderElection() {
  if (!lease_) {
    observe::Logger().Info(options_.dry_run ? "dry run: nothing is changed, and no Lease is taken"
                                            : "leader election is off");
    registry_.SetTerm(std::make_shared<election::Term>(clock_, base::TimePoint::max()));
    return;
  }
  election_ = std::make_unique<shards::ShardedElection>(shards::ShardedElection::Dependencies{
      .cluster = {connection_->NewElectionApi(metrics_), *informers_, clock_, *lease_,
                  election::NewIdentity()},
      .registry = registry_,
      .metrics = metrics_,
      .commands = commands_,
      .last_command_annotation = kLastCommand,
      .longest_drain = [this] { return reloader_.shutdown_timeout(); }});
}

void Host::FollowConfig(const std::stop_token& stop) {
  const base::MonitoredLoop loop("reloading the config");
  while (!stop.stop_requested()) {
    if (!crash_marks_shared_) ShareCrashMarks();
    if (const election::LeaderStatus leader = leader_status(); !leader.holder.empty()) {
      reloader_.SetCrashMarks(CrashMarksIn(leader.annotations));
    }
    // Stops the informers that a stuck hook has released since. A failure is tried again at the
    // next tick.
    static_cast<void>(informers_->Sync());
    reloader_.Step(stop, kTick);
  }
}

std::optional<CrashMarks> Host::ShareCrashMarks() {
  std::optional<CrashMarks> marks = CrashMarks();
  if (lease_ && !first_config_.state_dir.empty()) {
    election::LeaseClient lease(api_, lease_->name_space, lease_->name);
    marks = manager::ShareCrashMarks(first_config_.state_dir, lease);
  }
  crash_marks_shared_ = marks.has_value();
  return marks;
}

void Host::OnRollout() {
  CheckAccess();
  if (auto* const election = running_election()) election->PublishLayout();
}

void Host::CheckAccess() {
  AccessCheck::Needs needs;
  std::set<plugin::ResourceAttributes>& own = needs[""][""];
  if (lease_) own = config::LeaseAccess(*lease_);
  if (webhook_settings_) own.merge(webhooks::AccessOf(*webhook_settings_));
  if (first_config_.server_auth) own.merge(config::ServerAuthAccess());
  for (const auto& [name, entry] : registry_.entries()) {
    const auto& [config, binary, settings, manifest] = *entry.plugin;
    needs[name] =
        plugin::AccessOf(manifest, config.options.service_account, dependencies_->host_namespace);
    if (webhook_settings_) needs[name][""].merge(webhooks::ConversionAccess(manifest));
    if (lease_ && config.options.shards > 0) {
      needs[name][""].merge(config::ShardAccess(lease_->name_space));
    }
  }
  access_->Require(std::move(needs));
}

void Host::Tick() {
  if (!started()) return;
  const base::TimePoint now = clock_.Now();
  const auto instances = registry_.instances();
  for (const auto& instance : instances) instance->lifecycle().hooks().CancelOverdue();
  ReportWaiting(now);
  if (now < tidy_at_) return;

  tidy_at_ = now + 1min;
  ForgetOthersWork(now);
  for (const auto& instance : instances) instance->Tidy();
}

// Queued work is dropped only while another replica is known to be doing it.
void Host::ForgetOthersWork(base::TimePoint now) {
  const election::LeaderStatus leader = leader_status();
  const bool another_leads = !registry_.leading() && leader.problem.empty() &&
                             !leader.holder.empty() && leader.holder != leader.identity;
  const shards::Status shards = shard_status();
  for (const auto& instance : registry_.instances()) {
    const auto sharded = shards.plugins.find(instance->name());
    const bool done_elsewhere = sharded == shards.plugins.end()
                                    ? another_leads
                                    : shards.problem.empty() && sharded->second.AllAreHeld();
    if (done_elsewhere) instance->lifecycle().Forget(now - kStandbyRetention);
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

bool Host::started() const {
  const base::MutexLock lock(mutex_);
  return started_;
}

shards::ShardedElection* Host::running_election() const {
  const base::MutexLock lock(mutex_);
  return election_.get();
}

election::LeaderStatus Host::leader_status() const {
  const auto* const election = running_election();
  return election != nullptr ? election->status() : election::LeaderStatus();
}

shards::Status Host::shard_status() const {
  const auto* const election = running_election();
  return election != nullptr ? election->shard_status() : shards::Status();
}

endpoints::Snapshot Host::TakeSnapshot(endpoints::Detail detail) const {
  endpoints::Snapshot snapshot{.now = clock_.Now(),
                               .wall_now = clock_.WallNow(),
                               .leader = registry_.leading(),
                               .dry_run = options_.dry_run,
                               .server = connection_->server(),
                               .lease = lease_ ? lease_->name_space + "/" + lease_->name : "",
                               .caches = informers_->statuses(),
                               .metrics = {metrics_}};
  const std::map<std::string, reload::Skipped> skipped = registry_.skipped();
  for (const auto& [name, entry] : registry_.entries()) {
    snapshot.plugins.push_back({entry.plugin, reload::StatusOf(entry, snapshot.now),
                                access_->Missing(name), entry.pending_upgrade,
                                entry.instance->restarts(),
                                entry.instance->status().first_start.has_value()});
    endpoints::PluginSnapshot& plugin = snapshot.plugins.back();
    plugin.isolated_after_crash = !entry.note.empty();
    if (detail != endpoints::Detail::kBasic)
      plugin.usage = entry.instance->telemetry().usage->Total();
    if (detail == endpoints::Detail::kControllers)
      plugin.controllers = entry.instance->controller_statuses();
    if (detail == endpoints::Detail::kMetrics) entry.instance->CollectMetrics(snapshot.metrics);
  }
  for (const auto& [name, plugin] : skipped) snapshot.AddSkipped(plugin);
  if (webhooks_) snapshot.webhooks = webhooks_->status();
  if (lease_) snapshot.election = leader_status();
  snapshot.shards = shard_status();
  snapshot.reload = reloader_.status();
  return snapshot;
}

}  // namespace davit::manager

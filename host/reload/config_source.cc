#include "host/reload/config_source.h"

#include <fmt/core.h>

#include "host/base/text.h"
#include "host/reload/plugin_loader.h"

namespace davit::reload {

config::HostConfig ConfigSource::Read() {
  in_force_ = in_force_.Refreshed();
  attempted_ = {};
  attempted_.Track(file_);
  config::HostConfig config = config::LoadConfig(file_);
  for (config::PluginConfig& plugin : config.plugins) {
    plugin.options.dry_run = plugin.options.dry_run || dry_run_;
    if (!plugin.enabled || plugin.image) continue;
    for (const std::string& path : PluginCandidates(config, plugin)) attempted_.Track(path);
  }
  return config;
}

bool ConfigSource::Changed(const base::Clock& clock, const std::stop_token& stop) const {
  os::FileWatch before = attempted_;
  before.Merge(in_force_);
  os::FileWatch now = before.Refreshed();
  if (now == before) return false;
  constexpr int kMostWaits = 6;
  for (int i = 0; i < kMostWaits && now != before; ++i) {
    clock.SleepFor(std::chrono::milliseconds(200), stop);
    before = now;
    now = before.Refreshed();
  }
  return true;
}

void RequireNoRestart(const config::HostConfig& running, const config::HostConfig& wanted) {
  std::vector<std::string> changed;
  const auto compare = [&](const char* name, const auto& before, const auto& after) {
    if (before != after) changed.emplace_back(name);
  };
  compare("stateDir", running.state_dir, wanted.state_dir);
  compare("server.address", running.server_address, wanted.server_address);
  compare("server.tls", running.server_tls, wanted.server_tls);
  compare("server.auth", running.server_auth, wanted.server_auth);
  compare("client.protobuf", running.protobuf, wanted.protobuf);
  compare("webhooks", running.webhooks, wanted.webhooks);
  compare("log.format", running.log_format, wanted.log_format);
  compare("leaderElection.enabled", running.election_enabled, wanted.election_enabled);
  const election::Settings& before = running.election;
  const election::Settings& after = wanted.election;
  compare("leaderElection.name", before.name, after.name);
  compare("leaderElection.namespace", before.name_space, after.name_space);
  compare("leaderElection.alsoHold", before.also_hold, after.also_hold);
  compare("leaderElection.leaseDuration", before.lease_duration, after.lease_duration);
  compare("leaderElection.renewDeadline", before.renew_deadline, after.renew_deadline);
  compare("leaderElection.retryPeriod", before.retry_period, after.retry_period);
  if (changed.empty()) return;
  throw base::InvalidInput(
      fmt::format("{}: changing {} needs a restart", wanted.file, base::Join(changed)));
}

}  // namespace davit::reload

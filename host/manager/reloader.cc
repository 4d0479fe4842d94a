#include "host/manager/reloader.h"

#include "host/os/memory.h"

namespace davit::manager {

Reloader::Reloader(std::string file, bool dry_run, reload::Registry& registry)
    : registry_(registry), source_(std::move(file), dry_run), images_([this] {
        rollout_requested_ = true;
        wakeup_.Signal();
      }) {}

const config::HostConfig& Reloader::ReadConfig() {
  config_ = source_.Read();
  return config_;
}

void Reloader::PlanStart() {
  rollout_ = Plan(config_, /*read=*/true, config_.skip_invalid_plugins);
}

void Reloader::Start(const reload::Dependencies& dependencies, CrashMarks marks,
                     Listener listener) {
  dependencies_ = &dependencies;
  listener_ = std::move(listener);
  marks_ = std::move(marks);
  if (!marks_.empty()) PlanStart();
  rollout_->Start(dependencies, /*reload=*/false);
  Accept();
  Commit();
  DropUnusedImages();
}

void Reloader::Step(const std::stop_token& stop, base::Duration longest) {
  if (reload_requested_.exchange(false) || source_.Changed(dependencies_->clock, stop)) {
    Reload(/*read=*/true);
  }
  if (rollout_requested_.exchange(false)) Reload(/*read=*/false);
  if (rollout_) {
    Commit();
    DropUnusedImages();
  }
  wakeup_.Wait(longest);
}

void Reloader::SetCrashMarks(CrashMarks marks) {
  if (marks == marks_) return;
  marks_ = std::move(marks);
  rollout_requested_ = true;
}

void Reloader::RequestReload() {
  reload_requested_ = true;
  wakeup_.Signal();
}

endpoints::ReloadStatus Reloader::status() const {
  const base::MutexLock lock(mutex_);
  return status_;
}

std::unique_ptr<reload::Rollout> Reloader::Plan(config::HostConfig config, bool read,
                                                bool skip_invalid) {
  for (config::PluginConfig& plugin : config.plugins) {
    const auto mark = marks_.find(plugin.options.name);
    if (mark != marks_.end()) plugin.crashed_sha256 = mark->second;
  }
  const std::map<std::string, reload::Entry> running = registry_.entries();
  planned_files_.clear();
  const auto file_of = [&](const config::HostConfig& host, const config::PluginConfig& plugin) {
    if (plugin.image) return images_.Get(host, *plugin.image);
    const std::string& name = plugin.options.name;
    // The file on disk may by now be one that a reload has refused.
    const auto old = running.find(name);
    if (!read && old != running.end() &&
        old->second.plugin->binary->sha256 == accepted_files_[name]) {
      return old->second.plugin->binary;
    }
    auto binary = reload::ReadPlugin(host, plugin);
    planned_files_[name] = binary->sha256;
    return binary;
  };
  return std::make_unique<reload::Rollout>(config, registry_, reload::PluginLoader{file_of},
                                           skip_invalid);
}

void Reloader::Reload(bool read) {
  try {
    const config::HostConfig config = read ? source_.Read() : config_;
    reload::RequireNoRestart(config_, config);
    // Without a new config there is nothing to refuse, so no plugin may hold back another.
    auto rollout = Plan(config, read, /*skip_invalid=*/!read);
    rollout->Start(*dependencies_, /*reload=*/true);
    // Nothing has changed up to here, and nothing fails from here on.
    rollout_ = std::move(rollout);
    if (read) {
      config_ = config;
      refusal_.clear();
      uncounted_ = true;
      Accept();
    }
    Commit();
  } catch (const std::runtime_error& error) {
    if (read) refusal_ = error.what();
    Refuse(error.what());
  }
  DropUnusedImages();
  os::ReturnFreeMemory();
  const base::MutexLock lock(mutex_);
  if (read) ++status_.attempts;
}

void Reloader::Commit() {
  if (rollout_->Commit()) rollout_ = nullptr;
  listener_.on_rollout();
  bool pending = rollout_ != nullptr;
  std::string problem;
  const std::map<std::string, reload::Entry> running = registry_.entries();
  for (const auto& [name, skipped] : registry_.skipped()) {
    pending = pending || skipped.pulling;
    // A plugin that was invalid from the start does not make each later reload a failure.
    if (!skipped.pulling && (skipped.config.image || running.contains(name)))
      problem = skipped.cause;
  }
  const std::string& error = refusal_.empty() ? problem : refusal_;
  if (!error.empty() && error != status().error) Refuse(error);
  const bool succeeded = !pending && problem.empty() && std::exchange(uncounted_, false);
  if (succeeded) observe::Logger().Info("config reloaded");
  const base::MutexLock lock(mutex_);
  status_.error = error;
  status_.pending = pending;
  status_.config_sha256 = config_.sha256;
  if (succeeded) ++status_.successes;
}

// A version that still runs is kept, so that a rollback to it needs no registry.
void Reloader::DropUnusedImages() {
  std::vector<config::PluginConfig> used = config_.plugins;
  for (const auto& [name, entry] : registry_.entries()) used.push_back(entry.plugin->config);
  images_.KeepOnly(config_.state_dir, used);
}

void Reloader::Accept() {
  observe::SetLogLevel(config_.log_level);
  source_.Accept();
  accepted_files_ = planned_files_;
  shutdown_timeout_ = config_.shutdown_timeout;
}

void Reloader::Refuse(const std::string& cause) {
  observe::Logger().Error("reload refused", {{"error", cause}});
  listener_.on_refusal(cause);
  const base::MutexLock lock(mutex_);
  ++status_.failures;
  status_.error = cause;
}

}  // namespace davit::manager

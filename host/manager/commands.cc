#include "host/manager/commands.h"

#include <algorithm>

#include "davit/times.h"
#include "host/base/text.h"

namespace davit::manager {
namespace {

// A value that cannot be read sets no level.
void ReadLogLevel(std::string_view value, reload::Commands& commands) {
  const size_t until = value.find(kUntil);
  if (until != std::string_view::npos) {
    const auto time = ParseTime(value.substr(until + kUntil.size()));
    if (!time) return;
    // The clock's own type ends in the year 2262.
    commands.log_level_until = std::clamp<Time>(
        *time, Time(), std::chrono::floor<Time::duration>(observe::LogThreshold::Time::max()));
  }
  commands.log_level = observe::ParseLogLevel(base::AsciiLower(value.substr(0, until)));
}

}  // namespace

void CommandFollower::OnSeen(const election::Annotations& annotations) {
  std::map<std::string, reload::Commands> commands;
  std::set<std::string> reconciles;
  for (const auto& [name, value] : annotations) {
    if (name.starts_with(kPausedPrefix)) {
      commands[name.substr(kPausedPrefix.size())].paused = base::AsciiLower(value) != "false";
    } else if (name.starts_with(kLogLevelPrefix)) {
      ReadLogLevel(value, commands[name.substr(kLogLevelPrefix.size())]);
    } else if (name.starts_with(kReconcilePrefix)) {
      reconciles.insert(name);
      if (!seen_reconciles_.contains(name)) Reconcile(value);
    }
  }
  seen_reconciles_ = std::move(reconciles);
  if (commands == commands_) return;
  registry_.SetCommands(commands);
  LogChanges(commands);
  commands_ = std::move(commands);
}

void CommandFollower::BeforeWrite(election::Annotations& annotations) {
  for (const std::string& name : seen_reconciles_) annotations.erase(name);
  for (const auto& [plugin, commands] : commands_) {
    if (commands.log_level_until < clock_.WallNow()) {
      annotations.erase(std::string(kLogLevelPrefix) + plugin);
    }
  }
  if (const auto last = annotations.find(kLastCommand); last != annotations.end()) {
    annotations[kConfirmedCommand] = last->second;
  }
  std::set<std::string> names;
  for (const auto& [name, entry] : registry_.entries()) names.insert(name);
  for (const auto& [name, skipped] : registry_.skipped()) names.insert(name);
  annotations[kPluginNames] = base::Join({names.begin(), names.end()}, ",");
}

void CommandFollower::LogChanges(std::map<std::string, reload::Commands> commands) const {
  std::map<std::string, reload::Commands> before = commands_;
  const auto running = registry_.entries();
  for (const auto& [plugin, old] : before) commands.try_emplace(plugin);
  for (const auto& [plugin, now] : commands) {
    const observe::Logger log({{"plugin", plugin}});
    if (!running.contains(plugin) && !before.contains(plugin))
      log.Warn("the Lease has a command for a plugin that does not run here");
    if (now.paused != before[plugin].paused)
      log.Info(now.paused ? "plugin paused" : "plugin resumed");
    if (now.log_level != before[plugin].log_level) {
      log.Info(now.log_level ? "log level set by a command" : "log level as configured again");
    }
  }
}

void CommandFollower::Reconcile(const std::string& request) const {
  const std::string plugin = request.substr(0, request.find(' '));
  const std::string key = request.substr(std::min(plugin.size() + 1, request.size()));
  observe::Logger().Info("reconcile requested",
                         {{"plugin", plugin}, {"key", key.empty() ? "*" : key}});
  for (const auto& instance : registry_.instances()) {
    if (instance->name() == plugin) instance->lifecycle().RequestReconcile(key);
  }
}

}  // namespace davit::manager

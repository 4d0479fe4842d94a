// Operators' commands, which travel as annotations of the host's Lease.
#pragma once

#include <map>
#include <set>
#include <string>

#include "host/election/election.h"
#include "host/reload/registry.h"

namespace davit::manager {

// Followed by a plugin's name. The first holds the time of the pause, and the second "LEVEL" or
// "LEVEL until TIME".
inline constexpr std::string_view kPausedPrefix = "paused.davit.dev/";
inline constexpr std::string_view kLogLevelPrefix = "log-level.davit.dev/";
inline constexpr std::string_view kUntil = " until ";
// Followed by the command's number. It holds "PLUGIN" or "PLUGIN KEY", until the leader has it.
inline constexpr std::string_view kReconcilePrefix = "reconcile.davit.dev/";
// Each command increases the first. The leader copies it to the second once it has obeyed.
inline constexpr const char* kLastCommand = "davit.dev/last-command";
inline constexpr const char* kConfirmedCommand = "davit.dev/confirmed-command";
// The leader's enabled plugins, with commas between them.
inline constexpr const char* kPluginNames = "davit.dev/plugins";

// Makes a replica's plugins obey the Lease, and confirms that there when it leads.
class CommandFollower final : public election::AnnotationListener {
 public:
  // Both must outlive it.
  CommandFollower(reload::Registry& registry, const base::Clock& clock)
      : registry_(registry), clock_(clock) {}

  void OnSeen(const election::Annotations& annotations) override;
  void BeforeWrite(election::Annotations& annotations) override;

 private:
  void LogChanges(std::map<std::string, reload::Commands> commands) const;
  void Reconcile(const std::string& request) const;

  reload::Registry& registry_;
  const base::Clock& clock_;
  std::map<std::string, reload::Commands> commands_;
  std::set<std::string> seen_reconciles_;  // The annotations' names.
};

}  // namespace davit::manager

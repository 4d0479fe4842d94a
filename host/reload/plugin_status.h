#pragma once

#include <array>
#include <string>
#include <string_view>

#include "host/plugin/instance/instance.h"

namespace davit::reload {

enum class PluginState { kStarting, kWaiting, kStandby, kRunning, kDraining, kFailed, kPaused };

inline constexpr std::array<std::string_view, 7> kStateNames = {
    "starting", "waiting", "standby", "running", "draining", "failed", "paused"};

inline std::string_view StateName(PluginState state) {
  return kStateNames.at(static_cast<size_t>(state));
}

struct PluginStatus {
  PluginState state = PluginState::kStarting;
  std::string message;
  bool check_passes = true;  // The plugin's own readiness check, if it has one.

  bool ready() const {
    return check_passes && (state == PluginState::kStandby || state == PluginState::kRunning ||
                            state == PluginState::kPaused);
  }
  bool operator==(const PluginStatus&) const = default;
};

// `overdue`: cacheSyncTimeout has passed.
PluginStatus StatusOf(const plugin::Instance& instance, bool overdue);

}  // namespace davit::reload

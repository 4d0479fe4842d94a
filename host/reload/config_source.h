#pragma once

#include <stop_token>
#include <string>

#include "host/config/config.h"
#include "host/os/file_watch.h"

namespace davit::reload {

// The config file, and whether it or a plugin's file has changed since it was read.
//
// Threading: not synchronized.
class ConfigSource {
 public:
  ConfigSource(std::string file, bool dry_run) : file_(std::move(file)), dry_run_(dry_run) {}

  // Throws base::StatusError.
  config::HostConfig Read();
  // The last Read is now in force, so files that only earlier ones named no longer matter.
  void Accept() { in_force_ = attempted_; }

  // If something has changed, this first waits briefly for the writing to end.
  bool Changed(const base::Clock& clock, const std::stop_token& stop) const;

 private:
  const std::string file_;
  const bool dry_run_;
  os::FileWatch in_force_;
  os::FileWatch attempted_;
};

// Throws base::StatusError, naming each setting that differs and cannot change while the host runs.
void RequireNoRestart(const config::HostConfig& running, const config::HostConfig& wanted);

}  // namespace davit::reload

#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "host/base/clock.h"
#include "host/observe/log.h"

namespace davit::plugin {

enum class Isolation { kNone, kProcess };
enum class OnPanic { kRetry, kFatal };

// A plugin's limit on requests to the API server. A rate of 0 is no limit.
struct ClientLimit {
  double qps = 0;
  int burst = 0;

  bool operator==(const ClientLimit&) const = default;
};

// The host's options for one instance of a plugin.
struct Options {
  std::string name;
  int workers = 2;
  bool dry_run = false;
  Isolation isolation = Isolation::kNone;
  base::Duration reconcile_timeout = std::chrono::minutes(2);
  OnPanic on_panic = OnPanic::kRetry;
  ClientLimit client;
  std::string service_account;                 // To impersonate; may be empty.
  std::optional<observe::LogLevel> log_level;  // Nothing: the host's.
  size_t shards = 0;                           // 0: it runs on the leader.
  bool limit_write_rate = true;                // Off in the test kit, whose clock stands still.
  bool compare_dry_runs = true;  // Off in the test kit, where a test sees every request.

  bool operator==(const Options&) const = default;
};

}  // namespace davit::plugin

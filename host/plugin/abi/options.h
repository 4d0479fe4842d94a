#pragma once

#include <chrono>
#include <string>

#include "host/base/clock.h"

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
  bool limit_write_rate = true;  // Off in the test kit, whose clock stands still.

  bool operator==(const Options&) const = default;
};

}  // namespace davit::plugin

#pragma once

#include <string>

#include "host/base/token_bucket.h"
#include "host/observe/log.h"
#include "host/observe/metrics.h"
#include "host/plugin/abi/payload.h"

namespace davit::plugin {

struct LogEntry {
  observe::LogLevel level = observe::LogLevel::kInfo;
  std::string message;
  observe::LogFields fields;

  // From a DAVIT_OP_LOG request.
  static LogEntry Read(const Payload& request);
};

// A rate-limited log for lines by or about one plugin. Thread-safe.
class PluginLog {
 public:
  // The references must outlive the log.
  PluginLog(const std::string& plugin, const observe::LogThreshold& threshold,
            const base::Clock& clock, prometheus::Counter& dropped);

  bool Enabled(observe::LogLevel level) const { return log_.Enabled(level); }
  void Write(observe::LogLevel level, std::string_view message,
             const observe::LogFields& fields = {});

 private:
  observe::Logger log_;
  base::TokenBucket lines_;
  base::TokenBucket debug_lines_;  // Apart, so that they push out no error.
  base::TokenBucket notices_;
  prometheus::Counter& dropped_;
};

}  // namespace davit::plugin

#pragma once

#include <string>

#include "host/base/log.h"
#include "host/base/metrics.h"
#include "host/plugin/payload.h"
#include "host/queue/token_bucket.h"

namespace davit::plugin {

struct LogEntry {
  base::LogLevel level = base::LogLevel::kInfo;
  std::string message;
  base::LogFields fields;

  // From a DAVIT_OP_LOG request.
  static LogEntry Read(const Payload& request);
};

// Lines by or about one plugin, limited so that a flood cannot drown the log. Thread-safe.
class PluginLog {
 public:
  // `clock` and `dropped` must outlive the log.
  PluginLog(const std::string& plugin, const base::Clock& clock, prometheus::Counter& dropped);

  void Write(base::LogLevel level, std::string_view message, const base::LogFields& fields = {});

 private:
  base::Logger log_;
  queue::TokenBucket lines_;
  queue::TokenBucket notices_;
  prometheus::Counter& dropped_;
};

}  // namespace davit::plugin

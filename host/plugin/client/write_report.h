#pragma once

#include <string>

#include "host/plugin/client/gate.h"

namespace davit::plugin {

// Logs one write at debug level, and adds it to the record of the caller's reconcile. It does so
// when it is destroyed, so that a write which ends in an exception is reported too.
class WriteReport {
 public:
  // Both references must outlive it.
  WriteReport(Telemetry& telemetry, const CallContext& caller, std::string verb, std::string target)
      : write{std::move(verb), std::move(target)}, telemetry_(telemetry), caller_(caller) {}
  WriteReport(const WriteReport&) = delete;
  WriteReport& operator=(const WriteReport&) = delete;
  ~WriteReport();

  // Whether anybody will see it.
  bool wanted() const;

  WriteRecord write;

 private:
  Telemetry& telemetry_;
  const CallContext& caller_;
};

}  // namespace davit::plugin

#pragma once

#include <string>

#include "host/plugin/client/api_call.h"
#include "host/plugin/client/gate.h"
#include "host/plugin/controller/watch_table.h"

namespace davit::plugin {

// The operations that call the API server. Thread-safe.
class ApiOperations {
 public:
  // All must outlive it.
  ApiOperations(Gate& gate, const WatchTable& watches, Telemetry& telemetry, std::int64_t abi_level)
      : gate_(gate),
        watches_(watches),
        telemetry_(telemetry),
        defaults_{"davit/" + telemetry.name, gate.dry_run(), abi_level >= 2} {}

  davit_status Invoke(CallContext& caller, Verb verb, const Payload& request, std::string& reply);
  davit_status Discover(const CallContext& caller, const Payload& request, std::string& reply);

 private:
  Gate& gate_;
  const WatchTable& watches_;
  Telemetry& telemetry_;
  const ApiCall::Defaults defaults_;
};

}  // namespace davit::plugin

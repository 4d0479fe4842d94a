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
  ApiOperations(Gate& gate, const WatchTable& watches, Telemetry& telemetry, const Options& options,
                std::int64_t abi_level)
      : gate_(gate),
        watches_(watches),
        telemetry_(telemetry),
        defaults_{"davit/" + telemetry.name, gate.dry_run(), abi_level >= 2},
        compare_dry_runs_(options.compare_dry_runs) {}

  davit_status Invoke(CallContext& caller, Verb verb, const Payload& request, std::string& reply);
  davit_status Discover(const CallContext& caller, const Payload& request, std::string& reply);

 private:
  net::Response Write(const CallContext& caller, Verb verb, const ApiCall& call,
                      const Payload& request);

  Gate& gate_;
  const WatchTable& watches_;
  Telemetry& telemetry_;
  const ApiCall::Defaults defaults_;
  const bool compare_dry_runs_;
};

}  // namespace davit::plugin

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/plugin/client/gate.h"
#include "host/plugin/controller/watch.h"

namespace davit::plugin {

enum class Verb { kGet, kList, kCreate, kUpdate, kPatch, kApply, kDelete };

// DAVIT_OP_GET to DAVIT_OP_DELETE. Thread-safe.
class ApiOperations {
 public:
  // All must outlive it.
  ApiOperations(Gate& gate, const std::vector<std::unique_ptr<Watch>>& watches,
                Telemetry& telemetry)
      : gate_(gate),
        watches_(watches),
        telemetry_(telemetry),
        field_manager_("davit/" + telemetry.name) {}

  davit_status Invoke(CallContext& caller, Verb verb, bool writes, const Payload& request,
                      std::string& reply);

 private:
  struct Call;

  Call Prepare(Verb verb, bool writes, const Payload& request) const;

  Gate& gate_;
  const std::vector<std::unique_ptr<Watch>>& watches_;
  Telemetry& telemetry_;
  const std::string field_manager_;
};

}  // namespace davit::plugin

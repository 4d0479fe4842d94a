#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/plugin/gate.h"
#include "host/plugin/watch.h"

namespace davit::plugin {

// DAVIT_OP_GET to DAVIT_OP_DELETE. Thread-safe.
class ApiOperations {
 public:
  // All must outlive it.
  ApiOperations(Gate& gate, const std::vector<std::unique_ptr<Watch>>& watches,
                Telemetry& telemetry, const base::Clock& clock)
      : gate_(gate),
        watches_(watches),
        telemetry_(telemetry),
        clock_(clock),
        field_manager_("davit/" + telemetry.name) {}

  davit_status Invoke(Caller& caller, std::uint32_t operation, const Payload& request,
                      std::string& reply);

 private:
  struct Call;

  Call Prepare(std::uint32_t operation, const Payload& request) const;
  void ShowToCaches(Caller& caller, const Call& call, base::JsonView reply) const;
  void AwaitVersion(const Caller& caller, const cache::Subscription& subscription,
                    const std::string& version) const;

  Gate& gate_;
  const std::vector<std::unique_ptr<Watch>>& watches_;
  Telemetry& telemetry_;
  const base::Clock& clock_;
  const std::string field_manager_;
};

}  // namespace davit::plugin

#pragma once

#include <string>

#include "host/election/election.h"
#include "host/kube/api.h"

namespace davit::manager {

// Records a Warning on the host's Lease, at best effort: older roles do not allow it.
void RecordRefusedReload(kube::Api& api, const election::LeaseName& lease,
                         const std::string& cause);

}  // namespace davit::manager

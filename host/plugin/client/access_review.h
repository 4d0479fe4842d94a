#pragma once

#include <optional>

#include "host/kube/api.h"
#include "host/plugin/manifest/permissions.h"

namespace davit::plugin {

// Whether the host may do that. Nothing if the server does not say.
std::optional<bool> IsAllowed(kube::Api& api, const ResourceAttributes& access,
                              const net::CallOptions& options);

}  // namespace davit::plugin

#pragma once

#include <optional>

#include "host/kube/api.h"
#include "host/plugin/manifest/permissions.h"

namespace davit::plugin {

// Sends a SelfSubjectAccessReview. Returns nullopt if the request fails.
std::optional<bool> IsAllowed(kube::Api& api, const ResourceAttributes& access,
                              const net::CallOptions& options);

}  // namespace davit::plugin

#pragma once

#include <functional>

#include "host/endpoints/snapshot.h"
#include "host/net/http.h"

namespace davit::endpoints {

// The probes, /status, /metrics and /explain.
net::Response Answer(const net::Request& request, const std::function<Snapshot(Detail)>& snapshot,
                     const reload::Registry& registry);

std::string PathOf(const net::Request& request);
// Probes need no token, and must not queue behind other requests.
bool IsProbe(const net::Request& request);

}  // namespace davit::endpoints

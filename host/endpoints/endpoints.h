#pragma once

#include <functional>

#include "host/endpoints/snapshot.h"
#include "host/net/http.h"

namespace davit::endpoints {

// /healthz, /readyz, /servingz, /status and /metrics.
net::Response Answer(const net::Request& request, const std::function<Snapshot(Detail)>& snapshot);

// Whether the answer takes longer with more plugins. Probes must not queue behind those.
bool IsSlowToAnswer(const net::Request& request);

}  // namespace davit::endpoints

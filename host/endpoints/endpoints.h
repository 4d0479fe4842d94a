#pragma once

#include <functional>

#include "host/endpoints/snapshot.h"
#include "host/net/http.h"

namespace davit::endpoints {

// /healthz, /readyz, /status and /metrics.
net::Response Answer(const net::Request& request, const std::function<Snapshot()>& look);

// Whether the answer takes time that grows with the plugins, which no probe must wait for.
bool IsSlowToAnswer(const net::Request& request);

}  // namespace davit::endpoints

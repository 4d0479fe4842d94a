#pragma once

#include <functional>

#include "host/manager/snapshot.h"
#include "host/net/http.h"

namespace davit::manager {

// /healthz, /readyz, /status and /metrics.
net::Response Answer(const net::Request& request, const std::function<Snapshot()>& look);

// Whether the answer takes time that grows with the plugins, which no probe must wait for.
bool IsSlowToAnswer(const net::Request& request);

}  // namespace davit::manager

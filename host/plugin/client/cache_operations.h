#pragma once

#include <string>

#include "host/plugin/client/gate.h"
#include "host/plugin/controller/watch.h"

namespace davit::plugin {

// DAVIT_OP_CACHE_GET to DAVIT_OP_CACHE_COUNT, on one watch.
davit_status ReadCache(const Watch& watch, const CallContext& caller, std::uint32_t operation,
                       const Payload& request, std::string& reply);

}  // namespace davit::plugin

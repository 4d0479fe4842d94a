#pragma once

#include <string>

#include "host/plugin/gate.h"
#include "host/plugin/watch.h"

namespace davit::plugin {

// DAVIT_OP_CACHE_GET to DAVIT_OP_CACHE_COUNT, on one watch.
davit_status ReadCache(const Watch& watch, const Caller& caller, std::uint32_t operation,
                       const Payload& request, std::string& reply);

}  // namespace davit::plugin

#pragma once

#include <string>

#include "host/plugin/abi/payload.h"
#include "host/plugin/controller/watch.h"

namespace davit::plugin {

// DAVIT_OP_CACHE_GET to DAVIT_OP_CACHE_COUNT, on one watch. Each returns the reply, which is empty
// if the object is not found.
std::string CacheGet(const Watch& watch, cache::View view, const Payload& request);
std::string CacheList(const Watch& watch, cache::View view, const Payload& request);
std::string CacheLookup(const Watch& watch, cache::View view, const Payload& request);
std::string CacheCount(const Watch& watch, cache::View view, const Payload& request);
// DAVIT_OP_WATCH_STATUS.
std::string WatchStatus(const Watch& watch, cache::View view, const Payload& request);

}  // namespace davit::plugin

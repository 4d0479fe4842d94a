#pragma once

#include "host/plugin/client/gate.h"
#include "host/plugin/controller/job.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// A watch reports an object that stops matching its selector exactly as it does a deleted one, so
// this asks the server. It lists by name, which needs no permission beyond the watch's. `version`
// is the API version to ask in. Throws base::StatusError if there is no answer.
bool StillExists(Gate& gate, const CallContext& caller, const Tombstone& tombstone,
                 const std::string& version);

// Whether the controller wants tombstones of objects that only stopped matching the selector.
bool IncludesUnselected(const Manifest& manifest, size_t controller, const Tombstone& tombstone);

}  // namespace davit::plugin

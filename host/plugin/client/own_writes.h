#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "host/plugin/client/gate.h"
#include "host/plugin/controller/watch_table.h"

namespace davit::plugin {

// Makes a plugin's cached reads show a successful write before its watches deliver it. If `reply`,
// the server's response, cannot replace the cached object, waits for the watch. Thread-safe.
void RecordOwnWrite(const WatchTable& watches, CallContext& caller,
                    const kube::GroupVersionResource& resource, const ResourceAttributes& access,
                    std::string_view body, json::JsonView reply);
// The same for the objects that a deletecollection has certainly removed.
void RecordDeletedCollection(const WatchTable& watches, const ResourceAttributes& access,
                             const Payload& request, json::JsonView reply);

}  // namespace davit::plugin

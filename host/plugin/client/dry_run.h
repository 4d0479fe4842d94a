#pragma once

#include "host/plugin/client/api_call.h"
#include "host/plugin/client/gate.h"

namespace davit::plugin {

// Sets `write.dry_run` to what a call would have done, given the server's `response` to its dry
// run. For a change, it sets `write.fields` to the paths that differ from the stored object. That
// takes one more request, unless `compare` is false.
void JudgeDryRun(Gate& gate, const CallContext& caller, const ApiCall& call,
                 const net::Response& response, bool compare, WriteRecord& write);

}  // namespace davit::plugin

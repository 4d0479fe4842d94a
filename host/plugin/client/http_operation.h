#pragma once

#include <string>

#include "host/plugin/client/gate.h"

namespace davit::plugin {

// DAVIT_OP_HTTP. Returns the reply.
std::string SendHttp(Gate& gate, const CallContext& caller, const Payload& request);

}  // namespace davit::plugin

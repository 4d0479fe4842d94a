#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "host/net/stream.h"

namespace davit::net {

// Tries each of the host's addresses in turn. The stream never raises SIGPIPE.
base::Result<std::unique_ptr<Stream>> ConnectTcp(const std::string& host, std::uint16_t port,
                                                 const Call& call);

}  // namespace davit::net

#pragma once

#include <cstddef>

namespace davit::net {

// A server's default. The budget of sockets leaves that many to the host's endpoints.
inline constexpr size_t kServerConnections = 128;

}  // namespace davit::net

#pragma once

#include <string>

namespace davit::cli {

// The JSON of a running host's /status, on a new connection. Throws base::StatusError.
std::string FetchStatus(const std::string& address);

}  // namespace davit::cli

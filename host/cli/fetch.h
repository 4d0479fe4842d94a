// Asks a running host's endpoints.
#pragma once

#include <string>

#include "host/cli/commands.h"
#include "host/json/json_view.h"

namespace davit::cli {

// The JSON of /status or /explain, on a new connection. Throws base::StatusError.
std::string Fetch(const Endpoint& endpoint, const std::string& target);

// Prints `reply` as JSON, or else `text`. If a standby gave it, that is said first, with how to run
// `command` on the leader; beside JSON, on standard error.
void PrintReply(const Endpoint& endpoint, json::JsonView reply, bool as_json,
                const std::string& text, const std::string& command);

}  // namespace davit::cli

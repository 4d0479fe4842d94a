#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "host/base/result.h"

namespace davit::os {

// Starts one of the host's threads. An exception out of `body` is logged and ends the process.
// Throws std::system_error if threads have run out.
std::jthread StartThread(std::string name, std::function<void(const std::stop_token&)> body);

// The same, but gives an error if threads have run out.
base::Result<std::jthread> TryStartThread(std::string name,
                                          std::function<void(const std::stop_token&)> body);

}  // namespace davit::os

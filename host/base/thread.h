#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <thread>

namespace davit::base {

// Starts one of the host's threads. An exception out of `body` is logged and ends the process.
std::jthread StartThread(std::string name, std::function<void(const std::stop_token&)> body);

}  // namespace davit::base

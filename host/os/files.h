#pragma once

#include <cstddef>
#include <string>

#include "host/base/result.h"

namespace davit::os {

// The error's message is the cause alone; the caller names the file.
base::Result<std::string> ReadFile(const std::string& path, size_t max_bytes);

}  // namespace davit::os

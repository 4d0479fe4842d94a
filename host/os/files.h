#pragma once

#include <cstddef>
#include <string>

#include "host/base/result.h"
#include "host/os/unique_fd.h"

namespace davit::os {

// The error's message is the cause alone; the caller names the file.
base::Result<std::string> ReadFile(const std::string& path, size_t max_bytes);

// Sets errno if it fails.
bool WriteAll(const UniqueFd& file, std::string_view bytes);
// Renames the file into place, so that nobody sees half of it. The error is as for ReadFile.
base::Status WriteFile(const std::string& path, std::string_view content);

}  // namespace davit::os

#include "host/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace davit::os {

base::Result<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const auto last_error = [] { return base::Failed(std::generic_category().message(errno)); };
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return last_error();
  std::string content;
  std::array<char, 16384> block;
  while (true) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size == 0) return content;
    if (size < 0 && errno != EINTR) return last_error();
    if (size > 0) content.append(block.data(), size);
    if (content.size() > max_bytes) {
      return base::Error{base::ErrorKind::kTooLarge,
                         fmt::format("larger than the limit of {} bytes", max_bytes)};
    }
  }
}

bool WriteAll(const UniqueFd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

base::Status WriteFile(const std::string& path, std::string_view content) {
  std::string partial = path + ".XXXXXX";
  const UniqueFd file(mkostemp(partial.data(), O_CLOEXEC));
  if (file && WriteAll(file, content) && std::rename(partial.c_str(), path.c_str()) == 0) {
    return base::Ok{};
  }
  base::Error error = base::Failed(std::generic_category().message(errno));
  if (file) unlink(partial.c_str());
  return error;
}

}  // namespace davit::os

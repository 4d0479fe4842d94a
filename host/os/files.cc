#include "host/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "host/os/unique_fd.h"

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

}  // namespace davit::os

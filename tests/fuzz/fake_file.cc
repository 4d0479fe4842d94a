#include "tests/fuzz/fake_file.h"

#include <cstdio>
#include <cstdlib>

#include "host/os/files.h"

namespace davit {
namespace {

constexpr const char* kPath = "/fuzz/input.yaml";
std::string_view fake_content;

}  // namespace

std::string test::SetFakeFile(std::string_view content) {
  fake_content = content;
  return kPath;
}

base::Result<std::string> os::ReadFile(const std::string& path, size_t max_bytes) {
  if (path != kPath) {
    std::fprintf(stderr, "The input made the host read %s\n", path.c_str());
    std::abort();
  }
  if (fake_content.size() > max_bytes) return base::Error{base::ErrorKind::kTooLarge, "too large"};
  return std::string(fake_content);
}

}  // namespace davit

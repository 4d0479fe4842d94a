#include "davit/testing/scratch.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace davit::testing {

namespace fs = std::filesystem;

std::string ReadFile(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(content).str();
}

void WriteFile(const std::string& path, std::string_view content) {
  fs::create_directories(fs::absolute(path).parent_path());
  const std::string draft = path + ".draft" + std::to_string(gettid());
  if (!(std::ofstream(draft, std::ios::binary) << content << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
  fs::rename(draft, path);
}

TempDir::TempDir() : path_(fs::temp_directory_path() / "davit-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
  }
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  WriteFile(*this / name, content);
  return *this / name;
}

// A socket that is bound but never listens holds the port, and lets one that listens share it.
ReservedPort::ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0 ||
      setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    const int error = errno;
    close(socket_);
    throw std::system_error(error, std::generic_category(), "cannot reserve a loopback port");
  }
  number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() { close(socket_); }

}  // namespace davit::testing

// Files and ports that last as long as a test. Failures throw std::runtime_error.
#pragma once

#include <string>
#include <string_view>

namespace davit::testing {

// Empty if the file cannot be read.
std::string ReadFile(const std::string& path);
// Creates the folders on the way, and renames the file into place so that nobody sees half of it.
void WriteFile(const std::string& path, std::string_view content);

// A private folder that is removed, with all in it, at the end.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ + "/").append(name); }
  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// A loopback port that the system hands to nobody else while this lives. A server that sets
// SO_REUSEADDR, as nearly all do, can listen on it any number of times.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  int number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

 private:
  int socket_;
  int number_ = 0;
};

}  // namespace davit::testing

#pragma once

#include <ios>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "davit/testing/control_plane.h"

namespace davit::testing::internal {

// Follows the file that kube-apiserver writes. Thread-safe.
class AuditLog {
 public:
  explicit AuditLog(std::string path) : path_(std::move(path)) {}

  // The server's policy: every request but its own and those of `unaudited_user`, without bodies.
  static Json Policy(const std::string& unaudited_user);

  const std::string& path() const { return path_; }
  std::vector<AuditedRequest> RequestsOf(const std::string& user);

 private:
  void Note(const Json& entry);

  const std::string path_;
  std::mutex mutex_;
  std::streamoff offset_ = 0;
  std::map<std::string, std::vector<AuditedRequest>> requests_;  // By user.
  std::map<std::string, size_t> positions_;  // By audit ID: each stage of a request has a line.
};

}  // namespace davit::testing::internal

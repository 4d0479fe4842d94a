#pragma once

#include <string>
#include <vector>

#include "host/net/key_pair.h"

namespace davit::testing::internal {

using Identity = net::KeyPair;

// A new certificate authority. Thread-safe. What fails throws std::runtime_error.
class Authority {
 public:
  Authority();

  const std::string& certificate() const { return authority_.certificate; }
  // For 127.0.0.1, ::1 and localhost.
  Identity IssueServer() const;
  Identity IssueClient(const std::string& user, const std::vector<std::string>& groups) const;

 private:
  net::KeyPair authority_;
};

// 32 hexadecimal digits.
std::string RandomToken();

}  // namespace davit::testing::internal

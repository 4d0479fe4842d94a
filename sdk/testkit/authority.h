#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

namespace davit::testing::internal {

// Both in PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

// A new certificate authority. Its keys are elliptic, since RSA ones take long to make.
// Thread-safe. What fails throws std::runtime_error.
class Authority {
 public:
  Authority();

  const std::string& certificate() const { return certificate_pem_; }
  // For 127.0.0.1, ::1 and localhost.
  Identity IssueServer() const;
  Identity IssueClient(const std::string& user, const std::vector<std::string>& groups) const;

 private:
  Identity Issue(const std::string& name, const std::vector<std::string>& groups, const char* usage,
                 const char* alternative_names) const;

  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> certificate_;
  std::string certificate_pem_;
};

// 32 hexadecimal digits.
std::string RandomToken();

}  // namespace davit::testing::internal

// Makes and checks the certificates of a server.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "host/base/result.h"

namespace davit::net {

using WallTime = std::chrono::sys_seconds;

// Both in PEM. Any intermediates follow the certificate.
struct KeyPair {
  std::string certificate;
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

struct CertificateRequest {
  std::string common_name;
  std::vector<std::string> organizations;
  std::vector<std::string> hosts;  // A server's names and IP addresses. None: it is for a client.
  WallTime not_before;
  WallTime not_after;
};

// Each makes a new P-256 key, and throws base::StatusError if OpenSSL fails.
KeyPair NewAuthority(const CertificateRequest& request);
KeyPair IssueCertificate(const KeyPair& authority, const CertificateRequest& request);

struct Validity {
  WallTime not_before;
  WallTime not_after;
};
// Fails unless the key is the certificate's.
base::Result<Validity> ValidityOf(const KeyPair& pair);

// Whether a client that trusts `authorities` accepts `chain` from `host` at that time.
base::Status VerifyServer(const std::string& chain, const std::string& authorities,
                          const std::string& host, WallTime now);

// Each certificate of `pem`, written the same way whatever its line endings were.
std::vector<std::string> SplitCertificates(const std::string& pem);

}  // namespace davit::net

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/observe/metrics.h"
#include "host/webhooks/objects.h"
#include "host/webhooks/serving_certificate.h"
#include "host/webhooks/settings.h"

namespace davit::webhooks {

// Where the certificate comes from: certDir, or else the host's own Secret.
//
// Threading: not synchronized.
class CertificateSource {
 public:
  // The references must outlive it.
  static std::unique_ptr<CertificateSource> For(const Settings& settings, const Cluster& cluster,
                                                observe::MetricSet& metrics);
  virtual ~CertificateSource() = default;

  // Offers `serving` what is new. Returns what is wrong now, or nothing. Call it often.
  virtual std::string Step(ServingCertificate& serving, bool leading,
                           const net::CallOptions& options) = 0;
};

// The content of the host's Secret.
struct StoredCredentials : Credentials {
  std::string authority_key;
};

// What should replace `stored`. Nothing while its certificate is right for `server_name`, and in
// the first two thirds of its life. The authority is kept if it outlasts the new certificate.
std::optional<StoredCredentials> Renew(const StoredCredentials& stored,
                                       const std::string& server_name, net::WallTime now);

}  // namespace davit::webhooks

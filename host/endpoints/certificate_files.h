#pragma once

#include <memory>

#include "host/config/config.h"
#include "host/os/file_watch.h"

namespace davit::net {
class ServerCertificate;
}

namespace davit::endpoints {

// The certificate of server.tls, read again when its files change.
//
// Threading: not synchronized.
class CertificateFiles {
 public:
  // Throws base::StatusError if the files are unusable.
  explicit CertificateFiles(config::ServerTls paths);

  // The last one that was usable.
  std::shared_ptr<const net::ServerCertificate> Current();

 private:
  base::Status Read();

  const config::ServerTls paths_;
  os::FileWatch files_;
  std::shared_ptr<const net::ServerCertificate> certificate_;
};

}  // namespace davit::endpoints

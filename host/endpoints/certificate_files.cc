#include "host/endpoints/certificate_files.h"

#include "host/net/server/server_socket.h"
#include "host/os/files.h"

namespace davit::endpoints {

CertificateFiles::CertificateFiles(config::ServerTls paths) : paths_(std::move(paths)) {
  files_.Track(paths_.cert_file);
  files_.Track(paths_.key_file);
  if (const base::Status read = Read(); !read) {
    throw base::InvalidInput("server.tls: " + read.error().message);
  }
}

std::shared_ptr<const net::ServerCertificate> CertificateFiles::Current() {
  if (os::FileWatch now = files_.Refreshed(); now != files_) {
    files_ = std::move(now);
    if (const base::Status read = Read()) {
      observe::Logger().Info("server.tls: the certificate is read again");
    } else {
      observe::Logger().Warn("server.tls: the former certificate stays in use",
                             {{"error", read.error().message}});
    }
  }
  return certificate_;
}

base::Status CertificateFiles::Read() {
  constexpr size_t kMaxBytes = size_t{1} << 20U;
  const auto chain = os::ReadFile(paths_.cert_file, kMaxBytes);
  if (!chain) return base::Invalid(paths_.cert_file + ": " + chain.error().message);
  const auto key = os::ReadFile(paths_.key_file, kMaxBytes);
  if (!key) return base::Invalid(paths_.key_file + ": " + key.error().message);
  const auto certificate = net::ServerCertificate::Create({*chain, *key});
  if (!certificate) return certificate.error();
  certificate_ = *certificate;
  return base::Ok{};
}

}  // namespace davit::endpoints

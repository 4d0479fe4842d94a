#include "sdk/testkit/authority.h"

#include <fmt/core.h>

#include <random>

namespace davit::testing::internal {
namespace {

net::CertificateRequest ForAYear(net::CertificateRequest request) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  request.not_before = now - std::chrono::days(1);
  request.not_after = now + std::chrono::days(365);
  return request;
}

}  // namespace

std::string RandomToken() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Authority::Authority() : authority_(net::NewAuthority(ForAYear({"test CA " + RandomToken()}))) {}

Identity Authority::IssueServer() const {
  return net::IssueCertificate(authority_,
                               ForAYear({"kube-apiserver", {}, {"127.0.0.1", "::1", "localhost"}}));
}

Identity Authority::IssueClient(const std::string& user,
                                const std::vector<std::string>& groups) const {
  return net::IssueCertificate(authority_, ForAYear({user, groups}));
}

}  // namespace davit::testing::internal

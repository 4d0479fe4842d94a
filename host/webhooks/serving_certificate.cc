#include "host/webhooks/serving_certificate.h"

#include <algorithm>

#include "davit/times.h"
#include "host/observe/log.h"
#include "host/webhooks/settings.h"

namespace davit::webhooks {

net::WallTime WallTimeOf(const base::Clock& clock) {
  return std::chrono::floor<std::chrono::seconds>(clock.WallNow());
}

base::Status ServingCertificate::Offer(const Credentials& credentials) {
  if (next_ && next_->credentials == credentials) return base::Ok{};
  if (present_ && present_->credentials == credentials) {
    next_.reset();
    return base::Ok{};
  }
  const auto certificate = net::ServerCertificate::Create(credentials.server);
  if (!certificate) return certificate.error();
  base::Status verified = net::VerifyServer(credentials.server.certificate, credentials.authorities,
                                            server_name_, WallTimeOf(clock_));
  if (!verified) return verified;
  Loaded loaded{credentials, net::SplitCertificates(credentials.authorities), *certificate};
  next_trusted_since_.reset();
  if (IsUsable()) {
    next_ = std::move(loaded);
  } else {
    Present(std::move(loaded));
  }
  return base::Ok{};
}

void ServingCertificate::Step(const std::set<std::string>& bundles) {
  if (!next_) return;
  if (!IsTrusted(*next_, bundles)) {
    next_trusted_since_.reset();
  } else if (!next_trusted_since_) {
    next_trusted_since_ = clock_.Now();
  }
  const bool trusted = next_trusted_since_ && clock_.Now() - *next_trusted_since_ >= kPropagation;
  if (trusted || !IsUsable()) Present(*next_);
}

std::shared_ptr<const net::ServerCertificate> ServingCertificate::current() const {
  const base::MutexLock lock(mutex_);
  return current_;
}

bool ServingCertificate::IsUsable() const {
  return present_ && WallTimeOf(clock_) < present_->certificate->expiry();
}

bool ServingCertificate::IsTrustedBy(const std::set<std::string>& bundles) const {
  return present_ && IsTrusted(*present_, bundles);
}

std::set<std::string> ServingCertificate::Authorities() const {
  std::set<std::string> all;
  if (present_) all.insert(present_->authorities.begin(), present_->authorities.end());
  if (next_) all.insert(next_->authorities.begin(), next_->authorities.end());
  return all;
}

bool ServingCertificate::IsTrusted(const Loaded& loaded,
                                   const std::set<std::string>& bundles) const {
  return std::ranges::all_of(bundles, [&](const std::string& bundle) {
    return static_cast<bool>(net::VerifyServer(loaded.credentials.server.certificate, bundle,
                                               server_name_, WallTimeOf(clock_)));
  });
}

void ServingCertificate::Present(Loaded loaded) {
  observe::Logger().Info("serving webhooks with a new certificate",
                         {{"expires", FormatTime(loaded.certificate->expiry())}});
  const base::MutexLock lock(mutex_);
  current_ = loaded.certificate;
  present_ = std::move(loaded);
  next_.reset();
}

}  // namespace davit::webhooks

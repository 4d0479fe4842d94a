#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/net/server/server_socket.h"

namespace davit::webhooks {

struct Credentials {
  net::KeyPair server;
  std::string authorities;  // PEM.

  bool operator==(const Credentials&) const = default;
};

net::WallTime WallTimeOf(const base::Clock& clock);

// The certificate that this replica presents, and the one that it will present next. It changes
// over only once the API server trusts the next one. That is all that a rotation needs, whoever
// makes it and however far apart the replicas learn of it.
//
// Threading: current() is thread-safe. The rest is for one thread.
class ServingCertificate {
 public:
  // `clock` must outlive it.
  ServingCertificate(std::string server_name, const base::Clock& clock)
      : server_name_(std::move(server_name)), clock_(clock) {}

  // Fails, and changes nothing, if the API server would refuse them.
  base::Status Offer(const Credentials& credentials);
  // `bundles` are the caBundles of all registered webhooks.
  void Step(const std::set<std::string>& bundles);

  // Null until the first is offered.
  std::shared_ptr<const net::ServerCertificate> current() const;
  bool IsUsable() const;
  bool IsTrustedBy(const std::set<std::string>& bundles) const;
  // Those of both certificates, each in PEM.
  std::set<std::string> Authorities() const;

 private:
  struct Loaded {
    Credentials credentials;
    std::vector<std::string> authorities;
    std::shared_ptr<const net::ServerCertificate> certificate;
  };

  bool IsTrusted(const Loaded& loaded, const std::set<std::string>& bundles) const;
  void Present(Loaded loaded);

  const std::string server_name_;
  const base::Clock& clock_;
  std::optional<Loaded> present_;
  std::optional<Loaded> next_;
  std::optional<base::TimePoint> next_trusted_since_;

  mutable base::Mutex mutex_;
  std::shared_ptr<const net::ServerCertificate> current_ GUARDED_BY(mutex_);
};

}  // namespace davit::webhooks

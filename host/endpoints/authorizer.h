#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "host/base/mutex.h"
#include "host/base/token_bucket.h"
#include "host/kube/api.h"
#include "host/net/server/http_server.h"
#include "host/os/thread_pool.h"

namespace davit::endpoints {

// server.auth: asks the API server whose a request's token is, and whether RBAC allows that user
// the path. It remembers the answers for a short time.
//
// Ownership: must not be destroyed while a review runs.
// Threading: thread-safe.
class Authorizer {
 public:
  static constexpr std::chrono::seconds kAllowedFor{60};
  static constexpr std::chrono::seconds kRefusedFor{10};
  static constexpr size_t kMaxRemembered = 1024;

  // `clock` must outlive it.
  Authorizer(std::shared_ptr<kube::Api> api, const base::Clock& clock);

  // For net::ServerOptions::authorize.
  void Authorize(const net::Request& request, const net::ServerOptions::Decide& decide);

 private:
  using Refusal = std::optional<net::Response>;
  struct Decision {
    Refusal refusal;
    base::TimePoint expiry;
  };

  std::optional<Decision> Recall(const std::string& key);
  void Remember(const std::string& key, const Refusal& refusal);
  // Throws base::StatusError if a review cannot be made.
  Refusal Review(const std::string& token, const std::string& path) const;
  std::string Create(const char* target, std::string body) const;
  net::Response Unavailable(const std::string& cause);

  const std::shared_ptr<kube::Api> api_;
  const base::Clock& clock_;
  base::TokenBucket warnings_;
  os::ThreadPool reviews_;
  base::Mutex mutex_;
  std::map<std::string, Decision> decisions_ GUARDED_BY(mutex_);  // By a hash of token and path.
};

}  // namespace davit::endpoints

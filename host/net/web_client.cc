#include "host/net/web_client.h"

#include <map>

#include "host/base/mutex.h"
#include "host/net/http_client.h"
#include "host/net/proxy.h"

namespace davit::net {
namespace {

// Bounds the idle connections of a caller that contacts many different servers.
constexpr size_t kMaxRememberedServers = 16;

class PooledWebClient final : public WebClient {
 public:
  base::Result<Response> Send(const std::string& url, Request request, const CallOptions& options,
                              const TlsSettings& tls) override {
    const Call call(options);
    auto server = Url::Parse(url);
    if (!server) return server.error();
    if (server->scheme == "socks5") {
      return base::Invalid("a URL must begin with http:// or https://");
    }
    request.target = std::exchange(server->target, {});
    if (!request.target.starts_with('/')) request.target.insert(0, "/");
    Headers login;
    if (!server->user.empty()) {
      login.push_back({"Authorization", BasicAuthorization(server->user, server->password)});
    }

    const auto client = ClientFor(*server, tls);
    if (!client) return client.error();
    Attempt attempt{.request = request, .default_headers = login};
    auto response = (*client)->Send(attempt, call);
    if (!response && response.error().kind == base::ErrorKind::kTimedOut) {
      (*client)->DropIdleConnections();
    }
    return response;
  }

 private:
  base::Result<std::shared_ptr<HttpClient>> ClientFor(const Url& server,
                                                      const TlsSettings& settings) {
    const bool custom = settings != TlsSettings();
    if (custom && !server.secure()) return base::Invalid("certificates need an https:// URL");
    const std::pair key(server.Origin(), settings);
    const base::MutexLock lock(mutex_);
    if (const auto known = clients_.find(key); known != clients_.end()) return known->second;

    const auto proxy = ProxyFromEnvironment(server);
    if (!proxy) return proxy.error();
    Route route{.server = server, .proxy = *proxy};
    std::shared_ptr<const TlsContext> tls = custom ? nullptr : default_tls_;
    if (route.NeedsTls() && !tls) {
      const auto created = TlsContext::Create(settings);
      if (!created) return created.error();
      tls = *created;
      if (!custom) default_tls_ = tls;
    }
    if (clients_.size() == kMaxRememberedServers) clients_.clear();
    return clients_[key] = std::make_shared<HttpClient>(std::move(route), std::move(tls));
  }

  base::Mutex mutex_;
  // Made on first use: the system's roots take megabytes.
  std::shared_ptr<const TlsContext> default_tls_ GUARDED_BY(mutex_);
  // A connection is never shared between callers that trust or present different certificates.
  std::map<std::pair<std::string, TlsSettings>, std::shared_ptr<HttpClient>> clients_
      GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<WebClient> NewWebClient() { return std::make_unique<PooledWebClient>(); }

}  // namespace davit::net

#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "host/kube/api.h"
#include "host/net/web_client.h"
#include "sdk/testkit/memory_call.h"

namespace davit::testing {

// Answers the host's requests from a MemoryCluster, and notes the writes. Thread-safe.
class MemoryApi final : public kube::Api {
 public:
  // `clock` must outlive it.
  explicit MemoryApi(const base::Clock& clock) : cluster_(clock) {}

  base::Result<net::Response> Send(const net::Request& request,
                                   const net::CallOptions& options) override;
  // Fails: the rig feeds its caches directly.
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override;

  // Calls `use` with the cluster, and returns its result.
  template <typename Use>
  auto With(Use use) {
    const std::lock_guard lock(mutex_);
    return use(cluster_);
  }

  void Inject(const Fault& fault);
  std::vector<Write> TakeWrites();

 private:
  net::Response Answer(const MemoryCall& call);

  std::mutex mutex_;
  MemoryCluster cluster_;
  std::vector<Fault> faults_;
  std::vector<Write> writes_;
};

// Hands outbound HTTP to the test. Thread-safe.
class MemoryWeb final : public net::WebClient {
 public:
  using Server = std::function<HttpResponse(const HttpRequest&)>;

  void Serve(Server server);
  base::Result<net::Response> Send(const std::string& url, net::Request request,
                                   const net::CallOptions& options,
                                   const net::TlsSettings& tls) override;

 private:
  std::mutex mutex_;
  Server server_;
};

}  // namespace davit::testing

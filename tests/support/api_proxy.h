#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "tests/support/scripted_server.h"

namespace davit::kube {
class Api;
}

namespace davit::test {

struct ProxiedRequest {
  std::string verb;      // get, list, watch, create, update, patch or delete.
  std::string resource;  // The plural name; empty for discovery.
  std::string name;
  net::Request http;
  std::chrono::steady_clock::time_point arrived;

  // A query parameter, still encoded; empty if it is absent.
  std::string Query(std::string_view parameter) const;
};

// Plain HTTP in front of the real API server, for the faults that it will not produce on demand.
// Requests go on with the credentials of `kubeconfig`, and are answered in JSON. Thread-safe.
//
//   ApiProxy proxy(cluster().kubeconfig());
//   StartHost({.config = config}, {.server = proxy.url()});
class ApiProxy {
 public:
  // Sees each request first, on its connection's thread. True: it has dealt with the request.
  // False: the request, with any change made to it, goes on to the server.
  using Interceptor = std::function<bool(ProxiedRequest&, Responder&)>;

  explicit ApiProxy(const std::string& kubeconfig);

  std::string url() const { return server_.url(); }

  // Replaces the interceptor; {} removes it.
  void Intercept(Interceptor interceptor);
  // For an interceptor that alters or withholds the real reply. Not for watches.
  net::Response Fetch(const net::Request& request);

  // The rest affects only the watches of one resource, given by its plural name.

  // Holds each event back, now and in later watches, for that long after the server sent it. A
  // shorter delay releases what is held; with an hour, the test decides when events arrive.
  void DelayWatches(const std::string& resource, std::chrono::milliseconds delay);
  // These end the open watches, and lose the events that are held back: with a clean end; with an
  // ERROR event that says 410 Expired; or by hanging up.
  void CloseWatches(const std::string& resource);
  void ExpireWatches(const std::string& resource);
  void CutWatches(const std::string& resource);
  int OpenWatches(const std::string& resource) const;

  // Oldest first, intercepted ones too. An empty `verb` or `resource` matches any.
  std::vector<ProxiedRequest> Requests(const std::string& verb = {},
                                       const std::string& resource = {}) const;

 private:
  class Watch;
  enum class Ending { kClose, kExpire, kCut };

  void Serve(const net::Request& http, Responder& responder);
  void ServeWatch(const ProxiedRequest& request, Responder& responder);
  void EndWatches(const std::string& resource, Ending ending);
  std::chrono::milliseconds DelayOf(const std::string& resource) const;

  std::shared_ptr<kube::Api> api_;
  mutable std::mutex mutex_;
  Interceptor interceptor_;
  std::vector<ProxiedRequest> requests_;
  std::map<std::string, std::chrono::milliseconds> delays_;
  std::multimap<std::string, Watch*> watches_;
  ScriptedServer server_;
};

}  // namespace davit::test

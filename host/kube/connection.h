#pragma once

#include <memory>
#include <string>

#include "host/kube/api.h"
#include "host/observe/metrics.h"

namespace davit::kube {

struct ConnectOptions {
  std::string kubeconfig;  // Empty: KUBECONFIG, then in-cluster, then ~/.kube/config.
  std::string context;     // Empty: the current one.
  bool lease_in_default_namespace = false;  // Warn if that is not the pod's.
};

// A chosen server and credential. Thread-safe.
class Connection {
 public:
  // Reads files only, and logs what it chose. Throws base::StatusError.
  static std::unique_ptr<Connection> Open(const ConnectOptions& options);
  virtual ~Connection() = default;

  virtual std::string server() const = 0;
  // The pod's namespace or the context's, else "default".
  virtual std::string default_namespace() const = 0;

  // A transport with its own connection pool, which counts its requests in `metrics`. When a call
  // on any transport times out, all of them drop their idle connections, which are probably broken
  // too. A transport may outlive the Connection.
  virtual std::shared_ptr<Api> NewApi(std::shared_ptr<observe::MetricSet> metrics) = 0;
  // The same, but after a 429 its requests go before those of all other transports.
  virtual std::shared_ptr<Api> NewElectionApi(std::shared_ptr<observe::MetricSet> metrics) = 0;
};

}  // namespace davit::kube

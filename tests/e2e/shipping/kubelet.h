#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "davit/testing/control_plane.h"
#include "tests/support/socket_server.h"

namespace davit::test {

// Runs the chart's Pods of one namespace as processes of the host's program, and reports their
// status. It stands in for the scheduler, a kubelet and the chart's Service. Thread-safe.
//
// A Pod gets its ConfigMap as a file that follows changes. In that file, the host listens on
// loopback and has a stateDir of its own.
class Kubelet {
 public:
  // Each Pod gets `environment` too.
  Kubelet(testing::ControlPlane& cluster, std::string name_space,
          testing::Environment environment = {});
  ~Kubelet();

  // The /status of each host that answers, by its Pod's name.
  std::map<std::string, Json> Statuses() const;
  // Of every Pod so far.
  std::string Logs() const;

 private:
  struct Container;

  void Sync();
  void SyncPod(const Json& pod, Container& container);
  void Start(const Json& pod, Container& container);
  std::map<std::string, std::string> Addresses() const;

  testing::ControlPlane& cluster_;
  const std::string name_space_;
  const testing::Environment environment_;
  mutable std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Container>> containers_;  // By the Pod's uid.
  std::atomic<size_t> connections_ = 0;
  SocketServer service_;
  std::jthread thread_;
};

}  // namespace davit::test

#pragma once

#include <gtest/gtest.h>

#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "davit/testing/control_plane.h"
#include "davit/testing/host_process.h"

namespace davit::testing {

// A GoogleTest fixture for running real hosts against a real API server.
//
//   TEST_F(ClusterTest, CountsTheKeys) {
//     HostProcess& host = StartHost({.config = ConfigWith({{{"name", "mine"}, {"path", path}}})});
//     ASSERT_TRUE(host.WaitForState("mine", "running"));
//     const Json map = client().Create(Ref("v1", "ConfigMap", ns(), "a").With({{"data", data}}));
//     EXPECT_TRUE(Eventually([&] { return client().Get(map)["metadata"].Has("annotations"); }));
//   }
//
// The tests of one program share a control plane, and each has a Namespace of its own, which also
// holds its hosts' Lease. Objects stay after a test. Its hosts are killed, and if it failed the end
// of their logs is printed.
class ClusterTest : public ::testing::Test {
 public:
  static ControlPlane& cluster() {
    static ControlPlane shared;
    return shared;
  }
  static ApiClient& client() { return cluster().client(); }

  ClusterTest()
      : namespace_(
            client()
                .Create(Ref("v1", "Namespace").With({{"metadata", {{"generateName", "test-"}}}}))
                .At("metadata.name")
                .AsString()) {}

  ~ClusterTest() override {
    for (const Started& started : hosts_) {
      EXPECT_EQ(started.host->LogLines({"SUMMARY: ", "Sanitizer"}), std::vector<std::string>());
    }
    if (HasFailure()) PrintLogs();
    hosts_.clear();
    if (!served_webhooks_) return;
    // They would fail the requests of later tests.
    for (const char* kind : {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}) {
      EXPECT_NO_THROW(client().DeleteAll({"admissionregistration.k8s.io/v1", kind},
                                         "app.kubernetes.io/managed-by=davit"));
    }
  }

 protected:
  const std::string& ns() const { return namespace_; }

  // Unless `options` has a kubeconfig, the host gets one from `access`, in which the user defaults
  // to a new administrator and the namespace to ns(). With serve_webhooks, the host gets a
  // namespace of its own instead, because webhooks leave that out.
  HostProcess& StartHost(HostOptions options, Access access = {}) {
    if (options.serve_webhooks) {
      served_webhooks_ = true;
      client().Apply(Ref("v1", "Namespace", "", ns() + "-host").With());
      if (access.name_space.empty()) access.name_space = ns() + "-host";
    }
    if (options.kubeconfig.empty()) {
      if (access.user.name.empty()) access.user = cluster().NewAdmin();
      if (access.name_space.empty()) access.name_space = ns();
      options.kubeconfig = cluster().WriteKubeconfig(access);
    }
    hosts_.push_back({std::make_unique<HostProcess>(options), std::move(access.user)});
    return *hosts_.back().host;
  }

  // What the user that StartHost gave `host` has asked of the API server.
  std::vector<AuditedRequest> RequestsOf(const HostProcess& host, const std::string& verb = {},
                                         const std::string& resource = {}) const {
    for (const Started& started : hosts_) {
      if (started.host.get() == &host && !started.user.name.empty()) {
        return cluster().Requests(started.user, verb, resource);
      }
    }
    throw std::logic_error("StartHost does not know this host's user");
  }

 private:
  struct Started {
    std::unique_ptr<HostProcess> host;
    User user;
  };

  void PrintLogs() const {
    constexpr size_t kShownBytes = 16'000;
    for (const Started& started : hosts_) {
      const std::string log = started.host->Log();
      std::cerr << "---- Log of host " << started.host->pid() << " ----\n"
                << (log.size() > kShownBytes ? log.substr(log.size() - kShownBytes) : log);
    }
  }

  std::string namespace_;
  bool served_webhooks_ = false;
  std::vector<Started> hosts_;
};

}  // namespace davit::testing

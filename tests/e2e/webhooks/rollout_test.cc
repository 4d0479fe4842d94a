// Two replicas behind one address, under steady load with the failure policy Fail.
#include <csignal>
#include <mutex>

#include "sdk/testkit/authority.h"
#include "tests/e2e/webhooks/webhook_test.h"
#include "tests/support/socket_server.h"

namespace davit::test {
namespace {

using ::testing::IsEmpty;

// Like a Service, it gives each connection to the next host that passes /servingz.
class Balancer {
 public:
  void Add(const HostProcess& host) {
    const std::lock_guard lock(mutex_);
    hosts_.push_back(host.address());
  }
  std::string url() const { return "https://" + server_.address(); }

 private:
  os::UniqueFd Connect() {
    const std::lock_guard lock(mutex_);
    for (size_t tries = 0; tries < hosts_.size(); ++tries) {
      const std::string url = "http://" + hosts_[next_++ % hosts_.size()];
      const auto status = Json::TryParse(testing::HttpGet(url + "/status").body);
      if (!status || testing::HttpGet(url + "/servingz").status != 200) continue;
      return ConnectToLoopback(PortOf((*status)["webhooks"]["address"].AsString()));
    }
    return {};
  }

  void Relay(int client) {
    if (const os::UniqueFd host = Connect()) Pipe(client, host.get());
  }

  std::mutex mutex_;
  std::vector<std::string> hosts_;
  size_t next_ = 0;
  SocketServer server_{[this](int client, const std::stop_token&) { Relay(client); }};
};

class RolloutTest : public WebhookTest {
 public:
  ~RolloutTest() override {
    load_.clear();
    EXPECT_THAT(failures_, IsEmpty());
  }

 protected:
  Json Config(const std::vector<Json>& plugins, const std::string& cert_dir = {}) const {
    return ConfigWith(plugins).Set("webhooks", {{"url", balancer_.url()}, {"certDir", cert_dir}});
  }

  HostProcess& AddReplica(const Json& config) {
    HostProcess& host = StartHost({.config = config, .serve_webhooks = true});
    balancer_.Add(host);
    EXPECT_TRUE(Eventually([&] { return host.Get("/servingz").status == 200; }));
    return host;
  }

  void Reload(const HostProcess& host, const Json& config) {
    const auto reloads = [&] {
      return host.Metric("davit_config_reloads_total", {{"result", "success"}});
    };
    const double before = reloads();
    host.WriteConfig(config);
    ASSERT_TRUE(Eventually([&] { return reloads() > before; }));
    AwaitLoad();
  }

  // Through the API server, which keeps its connections, and also on a new connection each time.
  void StartLoad() {
    Repeat([this] {
      const Json created = Ask("read");
      if (enforced_ && TagOf(created).empty()) throw Error("the webhook was not called");
      ++requests_;
    });
    Repeat([this] {
      const auto registered = [&] {
        return client().Find(Configuration(kValidating)).value_or(Json())["webhooks"];
      };
      const Json webhooks = registered();
      if (webhooks.empty()) return;
      const auto reply = Post(webhooks[0], ReviewOf(""));
      if (reply && Json::TryParse(reply->body).value_or(Json()).At("response.allowed").AsBool())
        return;
      // On a slow machine, this thread can fall further behind than the API server would.
      if (registered() == webhooks) throw Error(reply ? reply->body : reply.error().message);
    });
  }

  void AwaitLoad() {
    const int target = requests_ + 20;
    ASSERT_TRUE(Eventually([&] { return requests_ >= target; }));
  }

  std::string Bundle() const {
    const Json configuration = client().Get(Configuration(kValidating));
    return *Base64Decode(configuration.At("webhooks[0].clientConfig.caBundle").AsString());
  }

  std::atomic<bool> enforced_ = false;

 private:
  void Repeat(const std::function<void()>& request) {
    load_.emplace_back([this, request](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        try {
          request();
        } catch (const Error& error) {
          const std::lock_guard lock(mutex_);
          failures_.emplace_back(error.what());
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Leaves the hosts some CPU.
      }
    });
  }

  Balancer balancer_;
  std::atomic<int> requests_ = 0;
  std::mutex mutex_;
  std::vector<std::string> failures_;
  std::vector<std::jthread> load_;
};

TEST_F(RolloutTest, NoRequestFailsWhileAPluginIsAddedUpgradedAndRemovedOneReplicaAtATime) {
  HostProcess& leader = AddReplica(Config({}));
  ASSERT_TRUE(leader.WaitUntilLeading());
  HostProcess& standby = AddReplica(Config({}));
  StartLoad();

  Reload(leader, Config({Probe()}));
  ASSERT_TRUE(Eventually([&] {
    return leader.Status().At("webhooks.items[0].message").AsString().ends_with("does not have it");
  }));
  EXPECT_FALSE(client().Find(Configuration(kValidating)));
  Reload(standby, Config({Probe()}));
  ASSERT_TRUE(leader.WaitForWebhooks());
  enforced_ = true;

  const auto timeout = [&] {
    return client().Get(Configuration(kValidating)).At("webhooks[0].timeoutSeconds");
  };
  const Json upgraded = Probe({{"tag", "second"}, {"timeout", 20}}, {{"isolation", "process"}});
  Reload(leader, Config({upgraded}));
  EXPECT_EQ(timeout(), 10);
  Reload(standby, Config({upgraded}));
  EXPECT_TRUE(Eventually([&] { return timeout() == 20; }));
  EXPECT_EQ(TagOf(Ask("")), "second");

  enforced_ = false;
  Reload(standby, Config({}));
  EXPECT_FALSE(client().Find(Configuration(kValidating)));
  Reload(leader, Config({}));
  EXPECT_THAT(standby.LogLines({"did not drain"}), IsEmpty());
  EXPECT_THAT(leader.LogLines({"did not drain"}), IsEmpty());
}

TEST_F(RolloutTest, NoRequestFailsWhileTheAuthorityRotatesAndTheLeaderIsReplaced) {
  HostProcess& leader = AddReplica(Config({Probe()}));
  ASSERT_TRUE(leader.WaitForWebhooks());
  HostProcess& standby = AddReplica(Config({Probe()}));
  enforced_ = true;
  StartLoad();

  const Ref secret("v1", "Secret", host_ns(), "davit-webhook-tls");
  const auto authority = [&] {
    return *Base64Decode(client().Get(secret)["data"]["ca.crt"].AsString());
  };
  const std::string old = authority();
  EXPECT_EQ(Bundle(), old);
  client().Delete(secret);
  ASSERT_TRUE(Eventually([&] { return authority() != old && Bundle() == authority(); }));
  AwaitLoad();

  AddReplica(Config({Probe()}));
  EXPECT_EQ(leader.Terminate(), 0);
  AwaitLoad();
  EXPECT_EQ(standby.Terminate(), 0);
  AwaitLoad();
}

TEST_F(RolloutTest, AReplicaThatCannotLoadThePluginLeavesItsPolicyInForce) {
  HostProcess& first = AddReplica(Config({Probe()}));
  ASSERT_TRUE(first.WaitForWebhooks());
  const Json registered = client().Get(Configuration(kValidating))["webhooks"];
  HostProcess& second =
      AddReplica(Config({Probe({{"misspelt", 1}})}).Set("onInvalidPlugin", "skip"));
  EXPECT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(second.WaitUntilLeading());
  ASSERT_TRUE(second.WaitForWebhooks());
  EXPECT_EQ(client().Get(Configuration(kValidating))["webhooks"], registered);
  EXPECT_THAT(RefusalOf(""), ::testing::HasSubstr("has not loaded the plugin probe"));
}

TEST_F(RolloutTest, NoRequestFailsWhileCertDirGetsANewAuthorityOneReplicaAtATime) {
  const std::array<testing::TempDir, 2> folders;
  const std::array<testing::internal::Authority, 2> authorities;
  const auto issue = [&](size_t replica, size_t authority) {
    const auto [certificate, key] = authorities[authority].IssueServer();
    folders[replica].Write("ca.crt", authorities[authority].certificate());
    folders[replica].Write("tls.crt", certificate);
    folders[replica].Write("tls.key", key);
  };
  issue(0, 0);
  issue(1, 0);
  ASSERT_TRUE(AddReplica(Config({Probe()}, folders[0].path())).WaitForWebhooks());
  const HostProcess& standby = AddReplica(Config({Probe()}, folders[1].path()));
  enforced_ = true;
  StartLoad();

  issue(1, 1);
  ASSERT_TRUE(Eventually([&] { return standby.LogLines({"with a new certificate"}).size() == 2; }));
  AwaitLoad();
  issue(0, 1);
  ASSERT_TRUE(Eventually([&] { return Bundle() == authorities[1].certificate(); }));
  AwaitLoad();
  EXPECT_FALSE(client().Find({"v1", "Secret", host_ns(), "davit-webhook-tls"}));
}

}  // namespace
}  // namespace davit::test

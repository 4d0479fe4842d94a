// Each way of reaching a real API server. A host that leads has connected, logged in and written.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "davit/testing/cluster_test.h"
#include "davit/text.h"
#include "davit/times.h"
#include "tests/e2e/connecting/forward_proxy.h"
#include "tests/support/api_proxy.h"

namespace davit::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ConnectingTest : public ClusterTest {
 protected:
  static Json Config() {
    return {{"plugins", Json::Array({})},
            {"log", {{"level", "debug"}}},
            {"leaderElection",
             {{"leaseDuration", "30s"}, {"renewDeadline", "20s"}, {"retryPeriod", "100ms"}}}};
  }

  static Json Server(const Json& more = Json::Object()) {
    Json server = {{"server", cluster().url()},
                   {"certificate-authority-data", Base64Encode(cluster().ca_pem())}};
    for (const auto& [key, value] : more.members()) server.Edit(key) = value;
    return server;
  }

  static Json Admin() { return {{"token", cluster().admin().token}}; }
  static int Port() { return test::PortOf(cluster().url()); }

  std::string Kubeconfig(const Json& server, const Json& user) const {
    const Json context = {{"cluster", "c"}, {"user", "u"}, {"namespace", ns()}};
    const Json config = {
        {"current-context", "chosen"},
        {"clusters", Json::Array({Json{{"name", "c"}, {"cluster", server}}})},
        {"users", Json::Array({Json{{"name", "u"}, {"user", user}}})},
        {"contexts", Json::Array({Json{{"name", "chosen"}, {"context", context}}})}};
    return files_.Write("config", config.Dump());
  }

  HostProcess& Start(const Json& server, const Json& user, const Environment& environment = {}) {
    return StartHost({.config = Config(),
                      .kubeconfig = Kubeconfig(server, user),
                      .environment = environment,
                      .directory = "/"});
  }

  // A plugin that prints the file "answer", and adds a line to "runs".
  Json ExecUser(const Json& status) const {
    SetAnswer(status);
    fs::permissions(files_.Write("plugin", "#!/bin/sh\ncat \"$DIR/answer\"; echo >>\"$DIR/runs\""),
                    fs::perms::owner_all);
    return {{"exec",
             {{"apiVersion", kExecVersion},
              {"command", "./plugin"},
              {"interactiveMode", "Never"},
              {"env", Json::Array({Json{{"name", "DIR"}, {"value", files_.path()}}})}}}};
  }

  void SetAnswer(const Json& status) const {
    const Json answer = {
        {"apiVersion", kExecVersion}, {"kind", "ExecCredential"}, {"status", status}};
    files_.Write("answer", answer.Dump());
  }

  static bool WaitForRenewalBy(const User& user) {
    return Eventually([&] { return cluster().Requests(user, "update", "leases").size() >= 2; });
  }

  static void ExpectNoSecretShown(const HostProcess& host, const std::string& secret) {
    EXPECT_THAT(host.Log() + host.Get("/status").body + host.Get("/metrics").body,
                Not(HasSubstr(secret)));
  }

  static constexpr const char* kExecVersion = "client.authentication.k8s.io/v1";
  TempDir files_;
};

TEST_F(ConnectingTest, RelativePathsStartAtTheKubeconfigAndTheChoiceIsLogged) {
  const User user = cluster().NewCertificateUser("relative", {"system:masters"});
  files_.Write("my certs/ca.crt", cluster().ca_pem());
  files_.Write("my certs/me.crt", user.certificate);
  files_.Write("my certs/me.key", user.key);
  HostProcess& host =
      Start({{"server", cluster().url()}, {"certificate-authority", "my certs/ca.crt"}},
            {{"client-certificate", "./my certs/me.crt"}, {"client-key", "my certs/me.key"}});
  ASSERT_TRUE(host.WaitUntilLeading());
  EXPECT_EQ(host.LogLines({"using API server", cluster().url(), "context=chosen"}).size(), 1U);
  EXPECT_GE(host.Metric("rest_client_requests_total", {{"method", "POST"}, {"code", "201"}}), 1);
}

TEST_F(ConnectingTest, KubeconfigListsAreMerged) {
  const User user = cluster().NewCertificateUser("merged", {"system:masters"});
  const Json entry = {{"name", "u"},
                      {"user",
                       {{"client-certificate-data", Base64Encode(user.certificate)},
                        {"client-key-data", Base64Encode(user.key)}}}};
  const std::string first = files_.Write("first", Json{{"users", Json::Array({entry})}}.Dump());
  const std::string second = Kubeconfig(Server(), {{"token", "loses"}});
  HostProcess host({.config = Config(),
                    .environment = {{"KUBECONFIG", first + "::" + files_ / "gone:" + second}}});
  EXPECT_TRUE(host.WaitUntilLeading()) << host.Log();
}

TEST_F(ConnectingTest, APodKeepsItsLeaseWhenTheTokenIsSwappedAndTheOldOneIsRejected) {
  const Json rules =
      Json::Array({Rule("coordination.k8s.io", "leases", {"get", "create", "update"})});
  const User old_user = cluster().ServiceAccountUser(ns(), "old");
  const User new_user = cluster().NewAdmin();
  cluster().Grant(old_user, rules);
  files_.Write("ca.crt", cluster().ca_pem());
  files_.Write("namespace", ns() + "\n");
  files_.Write("..1/token", old_user.token);
  files_.Write("..2/token", new_user.token + "\n");
  fs::create_symlink("..1", files_ / "..data");
  fs::create_symlink("..data/token", files_ / "token");
  HostProcess host({.config = Config(),
                    .environment = {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                                    {"KUBERNETES_SERVICE_PORT", std::to_string(Port())},
                                    {"DAVIT_SERVICE_ACCOUNT_DIR", files_.path()}}});
  ASSERT_TRUE(host.WaitUntilLeading()) << host.Log();

  fs::create_symlink("..2", files_ / "..next");
  fs::rename(files_ / "..next", files_ / "..data");
  client().Delete(Ref("v1", "ServiceAccount", ns(), "old"));
  ASSERT_TRUE(WaitForRenewalBy(new_user)) << host.Log();
  EXPECT_EQ(host.LogLines({"leadership"}).size(), 1U) << host.Log();
  EXPECT_TRUE(host.LogLines({"cannot use the Lease"}).empty()) << host.Log();
  EXPECT_EQ(host.Status().At("election.lease").AsString(), ns() + "/davit");
  ExpectNoSecretShown(host, old_user.token);
  ExpectNoSecretShown(host, new_user.token);
}

TEST_F(ConnectingTest, ReplacedAuthorityAndCertificateFilesAreUsedWithoutARestart) {
  const internal::Authority stranger;
  const internal::Identity unknown = stranger.IssueClient("unknown", {"system:masters"});
  files_.Write("ca", stranger.certificate());
  files_.Write("me", unknown.certificate + unknown.key);
  HostProcess& host = Start({{"server", cluster().url()}, {"certificate-authority", "ca"}},
                            {{"client-certificate", "me"}, {"client-key", "me"}});
  ASSERT_TRUE(host.WaitForLog({"signed by an unknown authority"}));

  files_.Write("ca", stranger.certificate() + cluster().ca_pem());
  ASSERT_TRUE(
      Eventually([&] { return host.Metric("rest_client_requests_total", {{"code", "401"}}) > 0; }));

  const User known = cluster().NewCertificateUser("rotated", {"system:masters"});
  files_.Write("me", known.certificate + known.key);
  EXPECT_TRUE(host.WaitUntilLeading());
}

TEST_F(ConnectingTest, AWrongNameIsRefusedWithTheCause) {
  HostProcess& host = Start(Server({{"tls-server-name", "other.test"}}), Admin());
  EXPECT_TRUE(host.WaitForLog({"the certificate is not valid for other.test"}));
  EXPECT_FALSE(host.Status()["leader"].AsBool());
}

TEST_F(ConnectingTest, WithoutAnAuthorityOnlyTheSystemsRootsAreTrusted) {
  HostProcess& host = Start({{"server", cluster().url()}}, Admin());
  EXPECT_TRUE(host.WaitForLog({"signed by an unknown authority"}));
  const std::string roots = files_.Write("roots", cluster().ca_pem());
  EXPECT_TRUE(
      Start({{"server", cluster().url()}}, Admin(), {{"SSL_CERT_FILE", roots}}).WaitUntilLeading());
}

TEST_F(ConnectingTest, SkippingVerificationWorksAndWarns) {
  const std::string url = "https://localhost:" + std::to_string(Port());
  HostProcess& host = Start({{"server", url}, {"insecure-skip-tls-verify", true}}, Admin());
  EXPECT_TRUE(host.WaitUntilLeading());
  EXPECT_EQ(host.LogLines({"warn", "insecure-skip-tls-verify"}).size(), 1U);
}

TEST_F(ConnectingTest, AnExecPluginsTokenIsKeptUntilA401) {
  const User user = cluster().NewAdmin();
  HostProcess& host = Start(Server(), ExecUser({{"token", "revoked-secret"}}));
  ASSERT_TRUE(host.WaitForLog({"Unauthorized"}));
  SetAnswer({{"token", user.token}});
  ASSERT_TRUE(host.WaitUntilLeading());
  const std::string runs = ReadFile(files_ / "runs");
  ASSERT_TRUE(Eventually([&] { return cluster().Requests(user, "update").size() > 15; }));
  EXPECT_EQ(ReadFile(files_ / "runs"), runs);
  ExpectNoSecretShown(host, "revoked-secret");
  ExpectNoSecretShown(host, user.token);
}

TEST_F(ConnectingTest, AnExecPluginsCertificateIsReplacedWhenItExpires) {
  const auto status = [](const User& user) {
    return Json{{"clientCertificateData", user.certificate},
                {"clientKeyData", user.key},
                {"expirationTimestamp",
                 FormatTime(std::chrono::floor<Time::duration>(std::chrono::system_clock::now()))}};
  };
  const User first = cluster().NewCertificateUser("exec-first", {"system:masters"});
  const User second = cluster().NewCertificateUser("exec-second", {"system:masters"});
  ASSERT_TRUE(Start(Server(), ExecUser(status(first))).WaitUntilLeading());
  SetAnswer(status(second));
  EXPECT_TRUE(WaitForRenewalBy(second));
}

TEST_F(ConnectingTest, AHangingExecPluginNeitherHoldsUpNorOutlivesTheHost) {
  const Json user = ExecUser({});
  fs::permissions(
      files_.Write("plugin",
                   "#!/bin/sh\necho $$ >\"$0.pid\"; echo please-log-in >&2; exec sleep 600"),
      fs::perms::owner_all);
  HostProcess& host = Start(Server(), user);
  ASSERT_TRUE(host.WaitForLog({"please-log-in"}));
  EXPECT_EQ(host.Terminate(std::chrono::seconds(20)), 0);

  std::string pid;
  std::ifstream(files_ / "plugin.pid") >> pid;
  ASSERT_FALSE(pid.empty());
  EXPECT_TRUE(testing::Eventually([&] { return !fs::exists("/proc/" + pid + "/exe"); }));
}

TEST_F(ConnectingTest, ImpersonationDecidesWhatTheHostMayDo) {
  Json user = Admin();
  user.Merge({{"as", "visitor"},
              {"as-uid", "7"},
              {"as-user-extra", {{"example.com/reason", Json::Array({"a", "b"})}}}});
  EXPECT_TRUE(Start(Server(), user).WaitForLog({"forbidden", "visitor"}));
  user.Edit("as-groups") = Json::Array({"guests", "system:masters"});
  EXPECT_TRUE(Start(Server(), user).WaitUntilLeading());
}

TEST_F(ConnectingTest, APathPrefixGoesBeforeEveryPathAndPlainHttpGetsNoCredentials) {
  test::ApiProxy gateway(cluster().kubeconfig());
  gateway.Intercept([](test::ProxiedRequest& request, test::Responder& responder) {
    constexpr std::string_view kPrefix = "/k8s/clusters/c1";
    if (!request.http.target.starts_with(std::string(kPrefix) + "/api") ||
        net::FindHeader(request.http.headers, "Authorization")) {
      return responder.SendStatus(400, "BadRequest");
    }
    request.http.target.erase(0, kPrefix.size());
    return false;
  });
  EXPECT_TRUE(Start({{"server", gateway.url() + "/k8s/clusters/c1/"}}, Admin()).WaitUntilLeading());
}

TEST_F(ConnectingTest, AnHttpProxyFromTheEnvironmentIsUsedWithItsLogin) {
  const test::ForwardProxy proxy("http", Port());
  HostProcess& host = Start(
      Server({{"server", "https://api.test:6443"}, {"tls-server-name", "localhost"}}), Admin(),
      {{"HTTPS_PROXY", "http://me:p%40ss@" + proxy.address()}, {"NO_PROXY", "other.test"}});
  ASSERT_TRUE(host.WaitUntilLeading());
  EXPECT_THAT(proxy.FirstGreeting(), AllOf(HasSubstr("CONNECT api.test:6443 HTTP/1.1\r\n"),
                                           HasSubstr("Basic " + Base64Encode("me:p@ss"))));
  ExpectNoSecretShown(host, "p%40ss");
}

TEST_F(ConnectingTest, AnHttpsProxyCarriesTlsInsideTlsToAnIpv6Address) {
  const internal::Authority authority;
  const test::ForwardProxy proxy("https", Port(), authority.IssueServer());
  const std::string trusted = Base64Encode(cluster().ca_pem() + authority.certificate());
  ASSERT_TRUE(Start({{"server", "https://[::1]:6443"},
                     {"certificate-authority-data", trusted},
                     {"proxy-url", "https://" + proxy.address()}},
                    Admin())
                  .WaitUntilLeading());
  EXPECT_THAT(proxy.FirstGreeting(), HasSubstr("CONNECT [::1]:6443 "));
}

TEST_F(ConnectingTest, ASocksProxyGetsTheLoginAndTheUnresolvedName) {
  const test::ForwardProxy proxy("socks5", Port());
  ASSERT_TRUE(Start(Server({{"server", "https://localhost:6443"},
                            {"proxy-url", "socks5://me:pw@" + proxy.address()}}),
                    Admin())
                  .WaitUntilLeading());
  EXPECT_THAT(proxy.FirstGreeting(),
              AllOf(HasSubstr("\1\2me\2pw"), HasSubstr("\3\11localhost\x19\x2b")));
}

TEST_F(ConnectingTest, AnAddressThatTheCertificateLacksIsRefused) {
  const test::ForwardProxy proxy("http", Port());
  HostProcess& host =
      Start(Server({{"server", "https://127.0.0.2"}, {"proxy-url", "http://" + proxy.address()}}),
            Admin());
  EXPECT_TRUE(host.WaitForLog({"the certificate is not valid for 127.0.0.2"}));
}

TEST_F(ConnectingTest, ARemovedAuthProviderEndsTheHostAndNamesItsReplacement) {
  HostProcess& host = Start(Server(), {{"auth-provider", {{"name", "gcp"}}}});
  EXPECT_EQ(host.Wait(), 2);
  EXPECT_THAT(host.Log(), AllOf(HasSubstr("dropped"), HasSubstr("gke-gcloud-auth-plugin")));
}

TEST_F(ConnectingTest, SlowAndOversizedRequestsDoNotBlockTheEndpoints) {
  HostProcess& host = Start(Server(), Admin());
  ASSERT_TRUE(host.WaitUntilLeading());
  const int port = test::PortOf(host.address());
  std::vector<os::UniqueFd> slow;
  for (int i = 0; i < 200; ++i) {
    test::SendAll(slow.emplace_back(test::ConnectToLoopback(port)).get(), "GET /healthz HT");
    test::SendAll(test::ConnectToLoopback(port).get(), "GET /metrics HTTP/1.1\r\n\r\n");
  }
  EXPECT_EQ(host.Get("/" + std::string(100'000, 'x')).status, 431);
  EXPECT_EQ(HttpPost("http://" + host.address() + "/status", std::string(1'000'000, 'x')).status,
            413);
  EXPECT_EQ(host.Get("/healthz").status, 200);
  EXPECT_LT(host.Metric("process_open_fds"), 200);
}

}  // namespace
}  // namespace davit::testing

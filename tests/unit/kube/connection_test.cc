#include "host/kube/connection.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <latch>

#include "host/kube/credentials.h"
#include "host/os/files.h"
#include "tests/support/fake_clock.h"
#include "tests/support/scripted_server.h"

namespace davit::kube {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::Responder;
using test::ScriptedServer;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kServer = "server: 'https://localhost:1', insecure-skip-tls-verify: yes";

std::string Kubeconfig(const std::string& cluster, const std::string& user) {
  return "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u}}]\n"
         "clusters: [{name: c, cluster: {" +
         cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\nunknown: key\n";
}

class KubeconfigTest : public ::testing::Test {
 protected:
  KubeconfigTest() : folder_(fs::temp_directory_path() / "davit-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("no temporary folder");
    for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy",
                             "NO_PROXY", "no_proxy"}) {
      unsetenv(name);
    }
    setenv("HOME", folder_.c_str(), 1);
    setenv("DAVIT_SERVICE_ACCOUNT_DIR", folder_.c_str(), 1);
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& content) const {
    const fs::path path = fs::path(folder_) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << content;
    return path;
  }

  RestConfig Load(const std::string& user, const std::string& cluster = kServer) const {
    return LoadRestConfig({Write("config", Kubeconfig(cluster, user))});
  }

  static std::string Refusal(const ConnectOptions& options) {
    try {
      Connection::Open(options);
      return "accepted";
    } catch (const base::StatusError& error) {
      return error.what();
    }
  }

  std::string folder_;
};

TEST_F(KubeconfigTest, TheFlagComesBeforeTheVariableThePodAndTheHomeFolder) {
  EXPECT_THAT(Refusal({}), HasSubstr("found no kubeconfig"));
  const std::string text = Kubeconfig(kServer, "");
  const std::string home = Write(".kube/config", text);
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
  EXPECT_EQ(LoadRestConfig({}).source, home);
  Write("token", "t");
  EXPECT_EQ(LoadRestConfig({}).route.server.Origin(), "https://[::1]:6443");
  setenv("KUBECONFIG", Write("listed", text).c_str(), 1);
  EXPECT_EQ(LoadRestConfig({}).source, folder_ + "/listed");
  EXPECT_EQ(LoadRestConfig({home}).source, home);
  EXPECT_THAT(Refusal({folder_ + "/gone"}), HasSubstr("No such file"));
}

TEST_F(KubeconfigTest, AnEntryComesWholeFromTheFirstFileWithPathsRelativeToIt) {
  const std::string first = Write("one/config", "users: [{name: u, user: {tokenFile: ../t}}]");
  const std::string second = Write("two/config", Kubeconfig(kServer, "token: x, as: y"));
  setenv("KUBECONFIG", (first + ":" + Write("empty", "") + ":" + second).c_str(), 1);
  const RestConfig rest_config = LoadRestConfig({});
  EXPECT_EQ(rest_config.token.file, folder_ + "/t");
  EXPECT_TRUE(rest_config.impersonation.empty());
  EXPECT_THAT(Refusal({.context = "b"}), HasSubstr(R"(there is no context "b")"));
}

TEST_F(KubeconfigTest, AByteOrderMarkCrlfAndADocumentMarkerChangeNothing) {
  const std::string text =
      "\xEF\xBB\xBF---\r\n# a comment\r\n" + Kubeconfig(kServer, "token: 0123") + "---\r\n";
  EXPECT_EQ(LoadRestConfig({Write("config", text)}).token.data, "0123");
}

TEST_F(KubeconfigTest, ProxyUrlComesBeforeTheEnvironmentWhichHonoursNoProxy) {
  setenv("HTTPS_PROXY", "proxy.test:3128", 1);
  const std::string server = "server: 'https://api.test'";
  EXPECT_EQ(Load("", server).route.proxy.value().Origin(), "http://proxy.test:3128");
  setenv("no_proxy", ".test", 1);
  EXPECT_FALSE(Load("", server).route.proxy);
  EXPECT_EQ(Load("", server + ", proxy-url: 'socks5://p.test'").route.proxy.value().port, 1080);
}

TEST_F(KubeconfigTest, MistakesAreNamedWithoutShowingSecrets) {
  const std::string exec = "exec: {command: x, apiVersion: client.authentication.k8s.io/";
  const std::map<std::string, std::string> causes = {
      {exec + "v1alpha1}", "kubectl has dropped v1alpha1"},
      {exec + "v1}", "interactiveMode"},
      {"auth-provider: {name: azure}", "kubelogin"},
      {"client-certificate: a, client-key-data: 'secret!'", "base64"},
      {"client-certificate: a, client-key: a, client-key-data: c2VjcmV0", "only one"},
      {"client-certificate: a", "needs client-key"},
      {"client-certificate-data: c2VjcmV0, client-key-data: c2VjcmV0", "no PEM certificate"},
      {"token: secret, username: a", "only one"},
      {R"(token: "secret\nsecret")", "line break"},
      {"token: [secret]", "token"},
      {"tokenFile: secret", "config:4:37: No such file"},
      {"tokenFile: /secret", R"(did you mean "token"?)"},
      {"tokenFile: ~/secret", "not expanded"},
      {"client-certificate-data: YQ==, client-key: " + std::string(5000, 'A') + "secret",
       R"(did you mean "client-key-data"?)"},
      {"client-certificate: secret, client-key: secret", R"(mean "client-certificate-data"?)"},
      {"client-certificate: a, client-key: ' -----BEGIN secret'", R"(mean "client-key-data")"},
      {"client-certificate-data: /secret.crt", R"(did you mean "client-certificate"?)"},
      {"as-groups: [a]", "required with as-uid"}};
  for (const auto& [user, cause] : causes) {
    EXPECT_THAT(Refusal({Write("config", Kubeconfig(kServer, user))}),
                AllOf(HasSubstr(folder_ + "/config"), HasSubstr(cause), Not(HasSubstr("secret"))));
  }
  const std::string both = std::string(kServer) + ", certificate-authority: ca";
  EXPECT_THAT(Refusal({Write("config", Kubeconfig(both, ""))}), HasSubstr("only one"));
}

TEST_F(KubeconfigTest, APasswordThatWouldBeLoggedAsAPathIsRefused) {
  const std::string text = Kubeconfig("server: 'https://me:12/secret@localhost:1'", "");
  EXPECT_THAT(Refusal({Write("config", text)}), AllOf(HasSubstr("%2F"), Not(HasSubstr("secret"))));
}

TEST_F(KubeconfigTest, AMisspeltKeyIsWarnedOfWithoutItsText) {
  EXPECT_THAT(Load("'token:x': , extensions: []", "server: 'https://localhost:1'").warnings,
              ElementsAre(AllOf(HasSubstr(R"(did you mean "token"?)"), Not(HasSubstr("token:x")))));
}

TEST_F(KubeconfigTest, AMissingServerIsTracedToItsMisspeltKey) {
  EXPECT_THAT(Refusal({Write("config", Kubeconfig("sever: 'https://localhost:1'", ""))}),
              HasSubstr(R"(did you mean "server"?)"));
}

TEST_F(KubeconfigTest, WhatKubectlToleratesIsReadAsItReadsIt) {
  const auto load = [&](const std::string& text) {
    return LoadRestConfig({Write("config", text)});
  };
  EXPECT_EQ(Load("token: a, token: b").token.data, "b");
  EXPECT_EQ(
      load(Kubeconfig(kServer, "token: a") + "---\n" + Kubeconfig(kServer, "token: b")).token.data,
      "a");
  EXPECT_EQ(Load("token: a, auth-provider: {name: oidc, config: {id-token: b}}").token.data, "a");
  EXPECT_TRUE(Load("client-key: a, client-key-data: YQ==").key.empty());
  EXPECT_EQ(load("contexts: [{context: {}}]\nusers: [{user: {token: a}}]\n"
                 "clusters: [{cluster: {server: 'https://localhost:1'}}]")
                .token.data,
            "a");
  EXPECT_EQ(load(Kubeconfig("server: 'http://localhost:1'", "") + "users: []").route.server.port,
            1);
}

TEST_F(KubeconfigTest, InAPodTheLeaseStaysInTheContextsNamespaceWithAWarning) {
  const std::string file = Write("config", Kubeconfig("server: 'https://localhost:1'", ""));
  const ConnectOptions options{.kubeconfig = file, .lease_in_default_namespace = true};
  EXPECT_TRUE(LoadRestConfig(options).warnings.empty());
  Write("namespace", "own\n");
  EXPECT_EQ(LoadRestConfig(options).name_space, "default");
  EXPECT_THAT(LoadRestConfig(options).warnings,
              ElementsAre(AllOf(HasSubstr("\"own\""), HasSubstr("leaderElection.namespace"))));
  EXPECT_TRUE(LoadRestConfig({file}).warnings.empty());
}

class CredentialsTest : public KubeconfigTest {
 protected:
  // The Authorization header, or the error.
  static std::string Shown(Credentials& credentials) {
    const net::CallOptions options;
    const auto credential = credentials.Current(net::Call(options));
    if (!credential) return credential.error().message;
    return std::string(net::FindHeader((*credential)->headers, "Authorization").value_or(""));
  }

  RestConfig WithPlugin(const std::string& script, const std::string& more = "") const {
    return Load(
        "exec: {apiVersion: client.authentication.k8s.io/v1beta1, interactiveMode: Never, "
        "command: sh, args: [" +
        Write("script", "cd " + folder_ + "\n" + script) + "], " + more + "}");
  }

  void Answer(const std::string& status) const {
    Write("answer", R"({"apiVersion":"client.authentication.k8s.io/v1beta1",)"
                    R"("kind":"ExecCredential","status":{)" +
                        status + "}}");
  }

  test::FakeClock clock_;
};

TEST_F(CredentialsTest, ATokenFileWinsIsReadAgainAndOutlastsItsRemoval) {
  Write("t", " first\r\n");
  Credentials credentials(Load("token: inline, tokenFile: t"), clock_);
  Write("t", "second");
  EXPECT_EQ(Shown(credentials), "Bearer first");
  clock_.Advance(Credentials::kRereadPeriod);
  EXPECT_EQ(Shown(credentials), "Bearer second");
  fs::remove(folder_ + "/t");
  clock_.Advance(Credentials::kRereadPeriod);
  EXPECT_EQ(Shown(credentials), "Bearer second");
}

TEST_F(CredentialsTest, ATokenStandsInUntilItsFileAppears) {
  Credentials credentials(Load("token: inline, tokenFile: t"), clock_);
  EXPECT_EQ(Shown(credentials), "Bearer inline");
  Write("t", "from-file");
  clock_.Advance(Credentials::kRereadPeriod);
  EXPECT_EQ(Shown(credentials), "Bearer from-file");
}

TEST_F(CredentialsTest, APluginsAnswerIsReadAsKubectlReadsIt) {
  const std::string version = "client.authentication.k8s.io/v1beta1";
  for (const std::string& answer :
       {"apiVersion: " + version +
            "\nkind: ExecCredential\nstatus:\n  token: t\n  expirationTimestamp: "
            "2099-01-01T00:00:00Z\n",
        "\xEF\xBB\xBF{\"apiVersion\":\"" + version + R"(","status":{"token":"t"}})",
        R"({"ApiVersion":")" + version + R"(","status":{"token":"old","token":"t"}})"}) {
    Write("answer", answer);
    Credentials credentials(WithPlugin("cat answer"), clock_);
    EXPECT_EQ(Shown(credentials), "Bearer t") << answer;
  }
}

TEST_F(CredentialsTest, APasswordAndAnOidcTokenAreSent) {
  Credentials basic(Load("username: a, password: b"), clock_);
  EXPECT_EQ(Shown(basic), "Basic YTpi");
  Credentials oidc(Load("auth-provider: {name: oidc, config: {id-token: t}}"), clock_);
  EXPECT_EQ(Shown(oidc), "Bearer t");
}

TEST_F(CredentialsTest, APluginIsToldOfTheClusterAndItsTokenIsKeptUntilItExpires) {
  Credentials credentials(
      WithPlugin(R"(echo "$KUBERNETES_EXEC_INFO" >info; cat answer)", "provideClusterInfo: true"),
      clock_);
  Answer(R"("token":"first","expirationTimestamp":"2030-01-01T02:10:00.5+02:00")");
  EXPECT_EQ(Shown(credentials), "Bearer first");
  EXPECT_THAT(*os::ReadFile(folder_ + "/info", 1000),
              HasSubstr(R"("interactive":false,"cluster":{"server":"https://localhost:1")"));
  Answer(R"("token":"second")");
  clock_.Advance(599s);
  EXPECT_EQ(Shown(credentials), "Bearer first");
  clock_.Advance(1s);
  EXPECT_EQ(Shown(credentials), "Bearer second");
}

TEST_F(CredentialsTest, APluginsFailureIsExplainedWithoutItsOutput) {
  Answer("");
  const std::map<std::string, std::string> causes = {{"echo secret; exit 3", "exit status 3"},
                                                     {"echo secret", "ExecCredential"},
                                                     {"echo 'a: *secret'", "not valid YAML"},
                                                     {"yes secret", "printed more than"},
                                                     {"cat answer", "neither a token"}};
  for (const auto& [script, cause] : causes) {
    Credentials credentials(WithPlugin(script), clock_);
    EXPECT_THAT(Shown(credentials), AllOf(HasSubstr(cause), Not(HasSubstr("secret"))));
  }
  RestConfig rest_config = WithPlugin("sleep 600", "installHint: Get it there");
  rest_config.exec.value().timeout = 50ms;
  Credentials hanging(rest_config, clock_);
  EXPECT_THAT(Shown(hanging), HasSubstr("credential plugin sh: timed out"));
  rest_config.exec.value().command = folder_ + "/gone";
  Credentials missing(rest_config, clock_);
  EXPECT_THAT(Shown(missing), HasSubstr("Get it there"));
}

class ApiTest : public KubeconfigTest {
 protected:
  std::unique_ptr<Connection> Connect(const ScriptedServer& server) const {
    return Connection::Open({Write("config", Kubeconfig("server: '" + server.url() + "'", ""))});
  }

  std::shared_ptr<observe::MetricSet> metrics_ = std::make_shared<observe::MetricSet>();
};

TEST_F(ApiTest, RetryAfterIsHonouredWhileTheTimeOutAllows) {
  const ScriptedServer server([](const net::Request& request, Responder& responder) {
    responder.SendStatus(429, "TooManyRequests", {{"Retry-After", request.target.substr(1)}});
  });
  const auto api = Connect(server)->NewApi(metrics_);
  EXPECT_EQ(api->Send({.method = "POST", .target = "/0"}, {})->status, 429);
  EXPECT_EQ(api->Send({.target = "/3600"}, {})->status, 429);
  EXPECT_THAT(observe::RenderMetrics({metrics_}),
              AllOf(HasSubstr("method=\"POST\"} 11\n"), HasSubstr("method=\"GET\"} 1\n")));
}

TEST_F(ApiTest, A429ThatABusierTransportCausedIsRepeatedWithoutWaitingForRetryAfter) {
  std::latch busy_calls(2);
  std::atomic<int> tries = 0;
  const ScriptedServer server([&](const net::Request& request, Responder& responder) {
    if (request.target == "/hang") {
      busy_calls.count_down();
      responder.Pause();
    } else if (++tries % 2 == 1) {
      const char* const type = request.target == "/seats" ? "text/plain" : "application/json";
      responder.Send(429, "", {{"Retry-After", "3600"}, {"Content-Type", type}});
    } else {
      responder.Send(200, "");
    }
  });
  const auto connection = Connect(server);
  const auto hang = [busy = connection->NewApi(metrics_)](const std::stop_token& stop) {
    EXPECT_FALSE(busy->Send({.target = "/hang"}, {.cancel = stop}));
  };
  const std::jthread first(hang);
  const std::jthread second(hang);
  busy_calls.wait();
  EXPECT_EQ(connection->NewApi(metrics_)->Send({.target = "/seats"}, {})->status, 200);
  EXPECT_EQ(connection->NewElectionApi(metrics_)->Send({.target = "/lease"}, {})->status, 200);
  EXPECT_EQ(connection->NewApi(metrics_)->Send({.target = "/one-resource"}, {})->status, 429);
}

TEST_F(ApiTest, ATimeOutOnOneTransportDropsTheIdleConnectionsOfAll) {
  const ScriptedServer server([](const net::Request& request, Responder& responder) {
    thread_local int on_this_connection = 0;
    if (request.target == "/hang") responder.Pause();
    responder.Send(200, std::to_string(++on_this_connection));
  });
  const auto connection = Connect(server);
  const auto api = connection->NewApi(metrics_);
  EXPECT_EQ(api->Send({.target = "/"}, {})->body, "1");
  EXPECT_EQ(api->Send({.target = "/"}, {})->body, "2");
  EXPECT_FALSE(connection->NewApi(metrics_)->Send({.target = "/hang"}, {.timeout = 20ms}));
  EXPECT_EQ(api->Send({.target = "/"}, {})->body, "1");
}

TEST_F(ApiTest, AWarningIsLoggedOnce) {
  const ScriptedServer server([](const net::Request& /*request*/, Responder& responder) {
    responder.Send(200, "{}", {{"Warning", R"(299 - "v0 is old")"}});
  });
  const auto api = Connect(server)->NewApi(metrics_);
  const auto log_of_a_call = [&] {
    ::testing::internal::CaptureStderr();
    EXPECT_TRUE(api->Send({.target = "/"}, {}));
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(log_of_a_call(), HasSubstr("v0 is old"));
  EXPECT_EQ(log_of_a_call(), "");
}

}  // namespace
}  // namespace davit::kube

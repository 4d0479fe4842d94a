// A plugin's own identity, and endpoints with TLS and tokens.
#include "host/net/key_pair.h"
#include "host/net/web_client.h"
#include "tests/e2e/incidents/incident_test.h"
#include "tests/e2e/operations/support.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

TEST_F(IncidentTest, APluginWithAServiceAccountWritesWithThatAccountsRightsAlone) {
  puppet_.OnReconcile("a", {CreateStep("made")});
  puppet_.OnReconcile("b", {CreateStep("denied")});
  const Json config = ConfigWith({puppet_.Entry({{"serviceAccount", "subject"}})});
  const testing::TempDir folder;
  const std::string roles = Davit({"rbac", "-c", folder.Write("c.yaml", config.Dump()), "-n", ns(),
                                   "--service-account", "host"})
                                .out;
  ASSERT_EQ(cluster().Kubectl({"apply", "-f", "-"}, roles).status, 0);
  const auto may_create = [&](const std::string& account) {
    return cluster()
               .Kubectl({"auth", "can-i", "create", "configmaps", "-n", ns(),
                         "--as=system:serviceaccount:" + ns() + ":" + account})
               .status == 0;
  };
  ASSERT_TRUE(Eventually([&] { return may_create("subject"); }));
  EXPECT_FALSE(may_create("host"));
  HostProcess& host =
      StartHost({.config = config}, {.user = cluster().ServiceAccountUser(ns(), "host")});
  AwaitState(host, "subject", "running");
  Put("a");
  EXPECT_EQ(puppet_.ResultOf("made")["status"], DAVIT_OK);

  client().Delete(
      {"rbac.authorization.k8s.io/v1", "RoleBinding", ns(), "davit:" + ns() + ":subject"});
  ASSERT_TRUE(Eventually([&] { return !may_create("subject"); }));
  Put("b");
  EXPECT_THAT(puppet_.ResultOf("denied")["payload"].Dump(),
              HasSubstr("system:serviceaccount:" + ns() + ":subject"));

  host.WriteConfig(ConfigWith({puppet_.Entry({{"serviceAccount", "another"}})}));
  EXPECT_TRUE(host.WaitForLog({"upgrade pending", "impersonate serviceaccounts"}));
}

// A host with the config and the roles of the chart.
class ProtectionTest : public IncidentTest {
 protected:
  ProtectionTest() {
    const Json values = {
        {"serverTlsSecret", "tls"},
        {"serviceMonitor", {{"enabled", true}}},
        {"config", {{"server", {{"auth", "kubernetes"}}}}},
        {"rbac",
         {{"metricsReaders",
           Json::Array({{{"kind", "Group"}, {"name", "system:serviceaccounts:" + ns()}}})}}}};
    for (const Json& object : ParseYaml(
             OutputOf({"helm", "template", "davit", kChart, "--no-hooks", "-n", ns(), "-f", "-"},
                      {.environment = {{"KUBECONFIG", "/dev/null"}}, .input = values.Dump()}))) {
      rendered_.Edit(object["kind"].AsString()) = object;
      if (object["apiVersion"].AsString().starts_with("rbac.")) client().Apply(object);
    }
    Json config = ConfigIn(rendered_["ConfigMap"]);
    EXPECT_EQ(config.At("server.tls.certFile"), "/etc/davit-tls/tls.crt");
    config.Set("stateDir", "").Set("server.address", port_.address());
    config.Set("server.tls", {{"certFile", folder_ / "tls.crt"}, {"keyFile", folder_ / "tls.key"}});
    IssueCertificate();
    own_ = cluster().ServiceAccountUser(ns(), "davit");
    StartHost({.config = config}, {.user = own_, .server = "https://" + relay_.address()});
    EXPECT_TRUE(Eventually([&] { return Get("/status", own_.token) == 200; }));
  }

  void IssueCertificate() {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const std::chrono::hours hour(1);
    const net::KeyPair authority = net::NewAuthority({"CA", {}, {}, now - hour, now + hour});
    const net::KeyPair server = net::IssueCertificate(
        authority, {"davit", {}, {"127.0.0.1", "davit." + ns() + ".svc"}, now - hour, now + hour});
    folder_.Write("ca.crt", authority.certificate);
    folder_.Write("tls.crt", server.certificate);
    folder_.Write("tls.key", server.key);
  }

  int Get(const std::string& path, const std::string& token = {}) const {
    net::Request request;
    if (!token.empty()) request.headers.push_back({"Authorization", "Bearer " + token});
    const auto reply = net::NewWebClient()->Send("https://" + port_.address() + path, request, {},
                                                 {testing::ReadFile(folder_ / "ca.crt")});
    return reply ? reply->status : 0;
  }

  const testing::TempDir folder_;
  const testing::ReservedPort port_;
  TcpRelay relay_{cluster().url().substr(std::string_view("https://").size())};
  Json rendered_ = Json::Object();
  testing::User own_;
};

TEST_F(ProtectionTest, AllButTheProbesNeedATokenThatRbacAllowsThePath) {
  const testing::User scraper = cluster().ServiceAccountUser(ns(), "scraper");
  for (const char* path : {"/metrics", "/status", "/explain", "/other", "/healthz/../status"}) {
    EXPECT_EQ(Get(path), 401) << path;
    EXPECT_EQ(Get(path, "wrong"), 401) << path;
  }
  EXPECT_EQ(Get("/status", scraper.token), 403);
  ASSERT_TRUE(Eventually([&] { return Get("/metrics", scraper.token) == 200; }));
  EXPECT_THAT(Davit({"status", "--address", port_.address(), "--ca-file", folder_ / "ca.crt",
                     "--token-file", folder_.Write("token", own_.token + "\r\n")})
                  .out,
              HasSubstr("Leader:"));

  // With no API server, what is remembered still holds, and nothing else passes.
  relay_.SetMode(TcpRelay::Mode::kStall);
  EXPECT_EQ(Get("/metrics", scraper.token), 200);
  EXPECT_EQ(Get("/metrics", own_.token), 503);
  IssueCertificate();
  for (const char* probe : {"/healthz", "/readyz", "/servingz"})
    EXPECT_EQ(Get(probe), 200) << probe;
}

TEST_F(ProtectionTest, PrometheusScrapesItAsTheServiceMonitorSays) {
  EXPECT_EQ(
      rendered_.At("Deployment.spec.template.spec.containers[0].livenessProbe.httpGet.scheme"),
      "HTTPS");
  const Json endpoint = rendered_.At("ServiceMonitor.spec.endpoints[0]");
  ASSERT_TRUE(endpoint.Has("bearerTokenFile"));
  const Json job = {
      {"job_name", "davit"},
      {"scrape_interval", "500ms"},
      {"scheme", endpoint["scheme"]},
      {"bearer_token_file",
       folder_.Write("token", cluster().ServiceAccountUser(ns(), "prometheus").token)},
      {"tls_config",
       {{"server_name", endpoint.At("tlsConfig.serverName")},
        {"ca_file", folder_ / endpoint.At("tlsConfig.ca.secret.key").AsString()}}},
      {"static_configs", Json::Array({{{"targets", Json::Array({port_.address()})}}})}};
  const testing::ReservedPort port;
  const testing::Process prometheus(
      {"prometheus",
       "--config.file=" +
           folder_.Write("p.yaml", Json{{"scrape_configs", Json::Array({job})}}.Dump()),
       "--storage.tsdb.path=" + folder_ / "data", "--web.listen-address=" + port.address()});
  EXPECT_TRUE(Eventually([&] {
    return testing::HttpGet("http://" + port.address() + "/api/v1/query?query=davit_build_info")
               .body.find("abi_level") != std::string::npos;
  })) << prometheus.Log();
}

}  // namespace
}  // namespace davit::test

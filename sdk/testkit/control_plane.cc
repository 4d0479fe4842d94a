#include "davit/testing/control_plane.h"

#include <fmt/core.h>

#include <atomic>

#include "davit/testing/scratch.h"
#include "davit/text.h"
#include "sdk/testkit/audit_log.h"
#include "sdk/testkit/authority.h"
#include "sdk/testkit/servers.h"

namespace davit::testing {
namespace {

// The server reads its token file once, so the users that tests will ask for are all in it.
constexpr int kTokenUsers = 2000;
constexpr const char* kRbac = "rbac.authorization.k8s.io";

}  // namespace

struct ControlPlane::State {
  explicit State(const ControlPlaneOptions& given) : options(given), etcd(given.etcd_flags) {}

  User TokenUser(const std::string& role, int number) const {
    if (number >= kTokenUsers) throw std::runtime_error("the control plane has no more users");
    const std::string name = fmt::format("{}-{}", role, number);
    return {.name = name, .token = name + "." + secret};
  }

  std::string TokenFile() const {
    std::string text;
    for (int number = 0; number < kTokenUsers; ++number) {
      const User master = TokenUser("admin", number);
      const User plain = TokenUser("user", number);
      text += fmt::format("{0},{1},{1},system:masters\n{2},{3},{3}\n", master.token, master.name,
                          plain.token, plain.name);
    }
    return text;
  }

  std::vector<std::string> ApiServerCommand() const {
    const internal::Identity serving = authority.IssueServer();
    const internal::Identity signing = authority.IssueServer();  // Only its key pair matters.
    std::vector<std::string> words = {
        "kube-apiserver", "--etcd-servers=" + etcd.url(), "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1", fmt::format("--secure-port={}", port.number()),
        "--tls-cert-file=" + folder.Write("server.crt", serving.certificate),
        "--tls-private-key-file=" + folder.Write("server.key", serving.key),
        "--client-ca-file=" + folder.Write("ca.crt", authority.certificate()),
        "--token-auth-file=" + folder.Write("tokens.csv", TokenFile()), "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=" + folder.Write("signing.crt", signing.certificate),
        "--service-account-signing-key-file=" + folder.Write("signing.key", signing.key),
        "--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
        // These two need controllers that are not there.
        "--disable-admission-plugins=ServiceAccount", "--endpoint-reconciler-type=none",
        // These are turned off to save time.
        "--profiling=false", "--etcd-count-metric-poll-period=0",
        "--etcd-db-metric-poll-interval=0"};
    if (options.audit) {
      const Json policy = internal::AuditLog::Policy(admin.name);
      words.push_back("--audit-policy-file=" + folder.Write("audit.json", policy.Dump()));
      words.push_back("--audit-log-path=" + audit.path());
      words.emplace_back("--audit-log-maxsize=100000");  // In MB: never rotated.
    }
    words.insert(words.end(), options.api_server_flags.begin(), options.api_server_flags.end());
    return words;
  }

  const ControlPlaneOptions options;
  const TempDir folder;
  const ReservedPort port;
  const internal::Authority authority;
  const std::string secret = internal::RandomToken();
  const User admin = TokenUser("admin", 0);
  internal::AuditLog audit{folder / "audit.log"};
  internal::Etcd etcd;
  const std::vector<std::string> command = ApiServerCommand();
  std::atomic<int> users = 1;
  std::atomic<int> serial = 1;  // Makes names unique.
  std::string kubeconfig;
  std::optional<Process> api_server;
  std::optional<ApiClient> client;
};

ControlPlane::ControlPlane(const ControlPlaneOptions& options)
    : state_(std::make_unique<State>(options)) {
  state_->kubeconfig = WriteKubeconfig({});
  state_->client.emplace(state_->kubeconfig);
  StartApiServer();
}

ControlPlane::~ControlPlane() = default;

std::string ControlPlane::url() const { return "https://" + state_->port.address(); }
const std::string& ControlPlane::ca_pem() const { return state_->authority.certificate(); }
const User& ControlPlane::admin() const { return state_->admin; }
const std::string& ControlPlane::kubeconfig() const { return state_->kubeconfig; }
ApiClient& ControlPlane::client() { return *state_->client; }
Process& ControlPlane::api_server() { return *state_->api_server; }

CommandResult ControlPlane::Kubectl(const std::vector<std::string>& arguments,
                                    const std::string& input) {
  std::vector<std::string> command = {"kubectl", "--kubeconfig=" + kubeconfig()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  // With a home of its own, it neither reads the user's settings nor fills their cache.
  return RunCommand(command, {.environment = {{"HOME", state_->folder.path()}}, .input = input});
}

User ControlPlane::NewAdmin() { return state_->TokenUser("admin", state_->users++); }
User ControlPlane::NewUser() { return state_->TokenUser("user", state_->users++); }

User ControlPlane::NewCertificateUser(const std::string& name,
                                      const std::vector<std::string>& groups) {
  const internal::Identity identity = state_->authority.IssueClient(name, groups);
  return {.name = name, .certificate = identity.certificate, .key = identity.key};
}

User ControlPlane::ServiceAccountUser(const std::string& name_space, const std::string& name) {
  const Ref account("v1", "ServiceAccount", name_space, name);
  if (!client().Find(account)) client().Create(account.With());
  const HttpReply reply = client().Send("POST", client().PathOf(account) + "/token",
                                        R"({"spec":{"expirationSeconds":86400}})");
  if (reply.status != 201) throw std::runtime_error("cannot get a token: " + reply.body);
  return {.name = fmt::format("system:serviceaccount:{}:{}", name_space, name),
          .token = Json::Parse(reply.body)["status"]["token"].AsString()};
}

void ControlPlane::Grant(const User& user, const Json& rules) {
  const std::string version = std::string(kRbac) + "/v1";
  const std::string role = "granted:" + user.name;
  // Only this role allows the marker URL, so the grant is in force once the URL is allowed.
  const std::string marker = fmt::format("/granted/{}", state_->serial++);
  Json all_rules = rules;
  all_rules.Append({{"nonResourceURLs", Json::Array({marker})}, {"verbs", Json::Array({"get"})}});
  client().Apply(Ref(version, "ClusterRole", "", role).With({{"rules", all_rules}}));
  const Json subject = {{"apiGroup", kRbac}, {"kind", "User"}, {"name", user.name}};
  client().Apply(
      Ref(version, "ClusterRoleBinding", "", role)
          .With({{"roleRef", {{"apiGroup", kRbac}, {"kind", "ClusterRole"}, {"name", role}}},
                 {"subjects", Json::Array({subject})}}));

  const Json question = {{"user", user.name},
                         {"nonResourceAttributes", {{"path", marker}, {"verb", "get"}}}};
  const Json review =
      Ref("authorization.k8s.io/v1", "SubjectAccessReview").With({{"spec", question}});
  if (!Eventually([&] { return client().Create(review)["status"]["allowed"].AsBool(); })) {
    throw std::runtime_error("the rules for " + user.name + " did not come into force");
  }
}

std::string ControlPlane::WriteKubeconfig(const Access& access) {
  const User& user = access.user.name.empty() ? admin() : access.user;
  Json cluster = {{"server", access.server.empty() ? url() : access.server}};
  if (!access.server.starts_with("http://")) {
    cluster.Edit("certificate-authority-data") = Base64Encode(ca_pem());
  }
  const Json credentials = user.token.empty()
                               ? Json{{"client-certificate-data", Base64Encode(user.certificate)},
                                      {"client-key-data", Base64Encode(user.key)}}
                               : Json{{"token", user.token}};
  const Json context = {{"cluster", "test"},
                        {"user", "test"},
                        {"namespace", access.name_space.empty() ? "default" : access.name_space}};
  const auto only = [](const char* member, const Json& value) {
    return Json::Array({{{"name", "test"}, {member, value}}});
  };
  const Json config = {{"apiVersion", "v1"},
                       {"kind", "Config"},
                       {"current-context", "test"},
                       {"clusters", only("cluster", cluster)},
                       {"users", only("user", credentials)},
                       {"contexts", only("context", context)}};
  return state_->folder.Write(fmt::format("kubeconfig-{}", state_->serial++), config.Dump());
}

std::vector<AuditedRequest> ControlPlane::Requests(const User& user, const std::string& verb,
                                                   const std::string& resource) {
  // An empty answer would let a test of "no requests" pass for the wrong reason.
  if (!state_->options.audit || user.name == admin().name) {
    throw std::runtime_error("the requests of " + user.name + " are not audited");
  }
  std::vector<AuditedRequest> requests = state_->audit.RequestsOf(user.name);
  std::erase_if(requests, [&](const AuditedRequest& request) {
    return (!verb.empty() && request.verb != verb) ||
           (!resource.empty() && request.resource != resource);
  });
  return requests;
}

void ControlPlane::KillApiServer() { api_server().Kill(); }

void ControlPlane::StartApiServer() {
  // Collecting garbage less often trades memory for a quicker start.
  state_->api_server.emplace(state_->command, ProcessOptions{.environment = {{"GOGC", "300"}}});
  internal::AwaitServer("kube-apiserver", api_server(), [&] {
    return client().Send("GET", "/readyz").status == 200 &&
           client().Send("GET", "/api/v1/namespaces/default").status == 200;
  });
}

std::string ControlPlane::etcd_url() const { return state_->etcd.url(); }
void ControlPlane::Compact() { state_->etcd.Compact(); }
void ControlPlane::Snapshot() { state_->etcd.Snapshot(); }

void ControlPlane::Restore() {
  KillApiServer();
  state_->etcd.Restore();
  StartApiServer();
}

Json Rule(const std::string& group, const std::string& resource,
          const std::vector<std::string>& verbs) {
  return {{"apiGroups", Json::Array({group})},
          {"resources", Json::Array({resource})},
          {"verbs", Json::ArrayOf(verbs)}};
}

}  // namespace davit::testing

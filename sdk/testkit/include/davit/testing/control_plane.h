#pragma once

#include <memory>
#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/testing/api_client.h"
#include "davit/testing/process.h"

namespace davit::testing {

// Someone the API server knows, by a token or else by a client certificate and its key (PEM).
struct User {
  std::string name;
  std::string token;
  std::string certificate;
  std::string key;
};

// What a kubeconfig says. Members left empty mean the administrator, the API server itself (rather
// than a relay or proxy in front of it), and "default".
struct Access {
  User user;
  std::string server;
  std::string name_space;
};

// One request, as the API server's audit log has it from the moment it arrived.
struct AuditedRequest {
  std::string verb;      // get, list, watch, create, update, patch, delete or deletecollection.
  std::string resource;  // The plural name; empty for discovery.
  std::string subresource;
  std::string name_space;
  std::string name;
  std::string uri;
  int code = 0;  // 0 until the reply is logged.

  bool is_write() const { return verb != "get" && verb != "list" && verb != "watch"; }
};

struct ControlPlaneOptions {
  // Off saves the server time, but Requests() needs it.
  bool audit = true;
  // After the defaults, so they win.
  std::vector<std::string> api_server_flags;
  std::vector<std::string> etcd_flags;
};

// A throwaway real etcd and kube-apiserver on loopback, with RBAC and service-account tokens.
//
// Contract:  there is no kubelet and no controller: nothing collects garbage, finishes deleting a
//            Namespace or writes a Pod's status, and a Pod needs no ServiceAccount. The programs
//            come from FindProgram. What fails throws std::runtime_error.
// Threading: thread-safe, but for the calls that stop and start the servers.
class ControlPlane {
 public:
  // Returns once the server is ready.
  explicit ControlPlane(const ControlPlaneOptions& options = {});
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  // https://127.0.0.1:PORT. The certificate also holds for ::1 and localhost.
  std::string url() const;
  const std::string& ca_pem() const;
  // The administrator's, whose requests are not audited.
  const User& admin() const;
  const std::string& kubeconfig() const;
  ApiClient& client();
  CommandResult Kubectl(const std::vector<std::string>& arguments, const std::string& input = {});

  // Each call makes a new user, so that requests can be told apart. NewAdmin grants every
  // permission, and NewUser none.
  User NewAdmin();
  User NewUser();
  // A user in the group system:masters has every permission.
  User NewCertificateUser(const std::string& name, const std::vector<std::string>& groups = {});
  // Creates the ServiceAccount if need be, and asks for a token.
  User ServiceAccountUser(const std::string& name_space, const std::string& name);
  // Replaces what Grant gave `user` with a ClusterRole's `rules`, and waits until that is in force.
  void Grant(const User& user, const Json& rules);
  // Returns the new file's path.
  std::string WriteKubeconfig(const Access& access);

  // Oldest first. An empty `verb` or `resource` matches any.
  std::vector<AuditedRequest> Requests(const User& user, const std::string& verb = {},
                                       const std::string& resource = {});

  // For storing what the API server would refuse.
  std::string etcd_url() const;
  Process& api_server();
  void KillApiServer();
  // On the same port. Returns once it is ready.
  void StartApiServer();
  // Compacts etcd's history. Watches are served from the API server's memory, so they see the
  // compaction only after it restarts.
  void Compact();
  // Restore takes etcd back to the last Snapshot, resource versions included, and restarts both.
  void Snapshot();
  void Restore();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// One of a Role's rules: Rule("", "nodes", {"list", "watch"}).
Json Rule(const std::string& group, const std::string& resource,
          const std::vector<std::string>& verbs);

}  // namespace davit::testing

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/kube/connection.h"
#include "host/net/http_client.h"

namespace davit::kube {

// A value that is given in the kubeconfig, or in a file that may change.
struct Material {
  std::string data;
  std::string file;  // Absolute.
  // Messages show these two and never `file`, since a secret may have been pasted in place of a
  // file name. They say where the file is named, and what to check if it does not exist.
  std::string origin;
  std::string advice;

  bool empty() const { return data.empty() && file.empty(); }
};

struct ExecConfig {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string install_hint;
  bool may_use_terminal = false;
  bool needs_terminal = false;
  bool wants_cluster_info = false;
  std::string cluster_extension;  // JSON, or empty.
  base::Duration timeout = std::chrono::seconds(60);
};

// One server and its credential, from a kubeconfig's context or the pod's service account.
struct RestConfig {
  std::string source;  // For people: the files, or "in-cluster".
  std::string context;
  std::string name_space = "default";
  std::vector<std::string> warnings;

  net::Route route;
  Material authorities;
  bool skip_verification = false;

  Material certificate;
  Material key;
  Material token;  // If both are set, the file takes precedence once it can be read.
  std::string basic_authorization;
  std::optional<ExecConfig> exec;
  net::Headers impersonation;
};

// Chooses and merges as kubectl does. Throws base::StatusError, whose message holds no secret.
RestConfig LoadRestConfig(const ConnectOptions& options);

}  // namespace davit::kube

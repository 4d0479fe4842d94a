#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

#include "host/kube/kubeconfig.h"

namespace davit::kube {

struct ExecCredential {
  std::string token;
  std::string certificate;  // PEM, as is the key.
  std::string key;
  std::optional<std::chrono::sys_seconds> expiry;
};

// Runs a credential plugin to its end, or kills it at its time-out or on `stop`. `authorities` is
// the cluster's, as PEM. The plugin shares our standard error; its output is in no error's message.
base::Result<ExecCredential> RunExecPlugin(const ExecConfig& exec, const RestConfig& rest_config,
                                           const std::string& authorities,
                                           const std::stop_token& stop);

}  // namespace davit::kube

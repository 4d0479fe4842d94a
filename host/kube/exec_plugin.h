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

// Runs a credential plugin, and kills it at its time-out or on `stop`. `authorities` is the
// cluster's CA bundle, as PEM. The plugin shares our standard error. Errors never quote its output.
base::Result<ExecCredential> RunExecPlugin(const ExecConfig& exec, const RestConfig& config,
                                           const std::string& authorities,
                                           const std::stop_token& stop);

}  // namespace davit::kube

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/kube/api.h"
#include "host/plugin/manifest/permissions.h"

namespace davit::manager {

// Asks the server, in the background, whether the host may do what each plugin declares, and logs
// each permission that is missing. It asks again until all are granted. Thread-safe.
class AccessCheck {
 public:
  // By plugin; the empty name is the host itself.
  using Needs = std::map<std::string, plugin::AccessByAccount>;

  AccessCheck(std::shared_ptr<kube::Api> api, std::string host_namespace);

  // Replaces what is needed. What was granted before is not asked again.
  void Require(Needs needs);
  std::vector<std::string> Missing(const std::string& plugin) const;

 private:
  void Run(const std::stop_token& stop);
  // Returns the time until the next round.
  base::Duration AskAll(const std::stop_token& stop);
  // Nothing if the server does not answer.
  std::optional<std::vector<std::string>> Ask(const plugin::AccessByAccount& needed,
                                              const std::stop_token& stop);

  const std::shared_ptr<kube::Api> api_;
  const std::string host_namespace_;
  base::Wakeup wakeup_;
  plugin::AccessByAccount granted_;  // For its thread only.
  mutable base::Mutex mutex_;
  Needs needs_ GUARDED_BY(mutex_);
  std::map<std::string, std::vector<std::string>> missing_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace davit::manager

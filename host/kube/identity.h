// Sends requests in another's name.
#pragma once

#include <memory>
#include <string>

#include "host/kube/api.h"

namespace davit::kube {

struct Identity {
  std::string plugin;  // For the User-Agent; may be empty.
  // The ServiceAccount to impersonate. With no name, the requests are the host's own.
  std::string name_space;
  std::string service_account;
};

// The same transport, whose requests carry `identity`.
std::shared_ptr<Api> As(const Identity& identity, std::shared_ptr<Api> api);

}  // namespace davit::kube

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/net/key_pair.h"

namespace davit::webhooks {

struct WebhookStatus {
  std::string plugin;
  std::string path;
  bool registered = false;
  std::string message;  // Why it is not registered, or not as this replica has it.
};

struct Status {
  std::string address;
  std::string origin;
  std::string not_serving = "it is starting";  // Empty once this replica should be sent requests.
  std::optional<net::WallTime> certificate_expiry;
  std::vector<std::string> problems;
  std::vector<WebhookStatus> webhooks;
};

}  // namespace davit::webhooks

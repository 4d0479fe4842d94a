#pragma once

#include <stop_token>
#include <string>

#include "host/kube/api.h"
#include "host/kube/api_error.h"
#include "host/kube/resource.h"

namespace davit::kube {

struct ResourceInfo {
  std::string kind;
  bool namespaced = false;
  bool watchable = true;
};

// Asks the server about one resource. One that it does not serve fails with the code 404.
base::Result<ResourceInfo> Discover(Api& api, const GroupVersionResource& resource,
                                    const std::stop_token& cancel);

}  // namespace davit::kube

#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "host/kube/api.h"
#include "host/kube/api_error.h"
#include "host/kube/resource.h"

namespace davit::kube {

struct ResourceInfo {
  GroupVersionResource resource;
  std::string kind;
  bool namespaced = false;
  bool watchable = true;
};

// Asks the server about one resource. One that it does not serve fails with the code 404.
base::Result<ResourceInfo> Discover(Api& api, const GroupVersionResource& resource,
                                    const std::stop_token& cancel);

// Finds the resource of `kind` or, if that is empty, `wanted` itself. Without a version it takes
// the most preferred one that has it. `get` sends a GET for a target.
using Get = std::function<base::Result<net::Response>(const std::string&)>;
base::Result<ResourceInfo> FindResource(const Get& get, GroupVersionResource wanted,
                                        const std::string& kind);

}  // namespace davit::kube

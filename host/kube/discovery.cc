#include "host/kube/discovery.h"

namespace davit::kube {

base::Result<ResourceInfo, ApiFailure> Discover(Api& api, const Resource& resource,
                                                const std::stop_token& cancel) {
  const auto response = api.Send({.target = Target::GroupVersion(resource).str()},
                                 {.timeout = kLongestServerWait, .cancel = cancel});
  if (!response || !response->ok()) return ApiFailure::Of(response);
  const auto document = base::JsonView::Parse(response->body);
  if (!document) return ApiFailure::FromError(document.error());
  for (const base::JsonView entry : (*document)["resources"].Elements()) {
    if (entry["name"].IsString(resource.plural)) {
      bool watchable = entry["verbs"].Elements().empty();
      for (const base::JsonView verb : entry["verbs"].Elements()) {
        watchable = watchable || verb.IsString("watch");
      }
      return ResourceInfo{entry["kind"].String(), entry["namespaced"].IsTrue(), watchable};
    }
  }
  return ApiFailure{.code = 404, .reason = "NotFound", .message = "no such resource"};
}

}  // namespace davit::kube

#include "host/kube/discovery.h"

namespace davit::kube {

base::Result<ResourceInfo> Discover(Api& api, const GroupVersionResource& resource,
                                    const std::stop_token& cancel) {
  const auto response = api.Send({.target = Target::GroupVersion(resource).str()},
                                 {.timeout = kLongestServerWait, .cancel = cancel});
  if (!response || !response->ok()) return ErrorOf(response);
  const auto document = json::JsonView::Parse(response->body);
  if (!document) return document.error();
  for (const json::JsonView entry : (*document)["resources"].Elements()) {
    if (entry["name"].IsString(resource.plural)) {
      bool watchable = entry["verbs"].Elements().empty();
      for (const json::JsonView verb : entry["verbs"].Elements()) {
        watchable = watchable || verb.IsString("watch");
      }
      return ResourceInfo{entry["kind"].String(), entry["namespaced"].IsTrue(), watchable};
    }
  }
  return base::Error{.message = "no such resource", .code = 404, .reason = "NotFound"};
}

}  // namespace davit::kube

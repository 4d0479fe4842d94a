#include "host/plugin/client/access_review.h"

#include "host/json/json_writer.h"

namespace davit::plugin {

std::optional<bool> IsAllowed(kube::Api& api, const ResourceAttributes& access,
                              const net::CallOptions& options) {
  json::JsonWriter json;
  json.BeginObject().Key("spec").BeginObject().Key("resourceAttributes").BeginObject();
  json.Member("verb", access.verb).Member("group", access.group);
  json.Member("resource", access.resource).Member("subresource", access.subresource);
  json.Member("namespace", access.name_space).Member("name", access.name);
  const auto response = api.Send({"POST",
                                  "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                  {{"Content-Type", "application/json"}},
                                  json.EndObject().EndObject().EndObject().Take()},
                                 options);
  if (!response || !response->ok()) return std::nullopt;
  const auto review = json::JsonView::Parse(response->body);
  if (!review) return std::nullopt;
  return (*review)["status"]["allowed"].IsTrue();
}

}  // namespace davit::plugin

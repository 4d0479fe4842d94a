#include "host/webhooks/objects.h"

#include "host/json/json_writer.h"
#include "host/kube/api_error.h"

namespace davit::webhooks {
namespace {

std::string TextOf(const cache::Object& object) {
  std::string scratch;
  return std::string(object.Json(scratch).text());
}

}  // namespace

Objects::Objects(const Cluster& cluster, const cache::WatchKey& key, cache::FieldSet fields)
    : api_(cluster.api),
      subscription_(cluster.informers.InformerFor(key), {"(webhooks)", std::move(fields)}, *this) {
  cluster.informers.Start(key);
}

std::string Objects::Get(const std::string& name) const {
  const cache::ObjectPtr object = subscription_.Get(
      cache::MakeKey(subscription_.key().name_space, name), cache::View::kOwnWrites);
  return object ? TextOf(*object) : "";
}

std::vector<std::string> Objects::List() const {
  std::vector<std::string> texts;
  for (const cache::ObjectPtr& object : subscription_.List({}, cache::View::kOwnWrites)) {
    texts.push_back(TextOf(*object));
  }
  return texts;
}

base::Result<std::string> Objects::Create(std::string object, const net::CallOptions& options,
                                          bool dry_run) {
  return Send("POST", "", std::move(object), options, dry_run);
}

base::Result<std::string> Objects::Patch(const std::string& name, std::string merge_patch,
                                         const net::CallOptions& options) {
  return Send("PATCH", name, std::move(merge_patch), options, /*dry_run=*/false);
}

base::Status Objects::Delete(json::JsonView object, const net::CallOptions& options) {
  const auto meta = cache::ObjectMeta::Of(object);
  json::JsonWriter body;
  body.BeginObject().Key("preconditions").BeginObject().Member("resourceVersion", meta.version);
  const auto deleted = Send("DELETE", object["metadata"]["name"].String(),
                            body.EndObject().EndObject().Take(), options, /*dry_run=*/false);
  if (!deleted && deleted.error().code != 404) return deleted.error();
  subscription_.RecordDelete(meta.key, meta.uid, "");
  return base::Ok{};
}

base::Result<std::string> Objects::Send(std::string_view method, const std::string& name,
                                        std::string body, const net::CallOptions& options,
                                        bool dry_run) {
  const cache::WatchKey& key = subscription_.key();
  const char* const type = method == "PATCH" ? "application/merge-patch+json" : "application/json";
  kube::Target target(key.resource, key.name_space, name);
  target.Query("fieldManager", method == "DELETE" ? "" : "davit");
  target.Query("dryRun", dry_run ? "All" : "");
  auto response = api_->Send(
      {std::string(method), target.str(), {{"Content-Type", type}}, std::move(body)}, options);
  if (!response || !response->ok()) return kube::ErrorOf(response);
  const auto object = json::JsonView::Parse(response->body);
  if (!object) return object.error();
  if (!dry_run && method != "DELETE") {
    subscription_.RecordWrite(*object, cache::ObjectMeta::Of(*object));
  }
  return std::string(object->text());
}

cache::WatchKey ByName(const kube::GroupVersionResource& resource, const std::string& name_space,
                       const std::string& name) {
  return {resource, name_space, {}, kube::FieldSelector::ForName(name)};
}

}  // namespace davit::webhooks

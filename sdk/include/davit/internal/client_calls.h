// The Client's calls as operations. It completes davit/client.h: include that.
#pragma once

#include <utility>

#include "davit/client.h"
#include "davit/text.h"

namespace davit {

namespace internal {

inline void SetUnlessEmpty(Json& object, const char* member, std::string_view value) {
  if (!value.empty()) object.Edit(member) = value;
}

inline Json WithType(const Resource& resource, Json object) {
  if (!object.Has("apiVersion")) object.Edit("apiVersion") = resource.api_version();
  if (!object.Has("kind")) SetUnlessEmpty(object, "kind", resource.kind);
  return object;
}

inline ObjectText Target(const Resource& resource, std::string_view ns, std::string_view name,
                         std::string_view subresource) {
  constexpr size_t kUsualBytes = 1000;
  ObjectText request(kUsualBytes);
  request.AddUnlessEmpty("group", resource.group).AddText("version", resource.version);
  request.AddText("resource", resource.plural).AddUnlessEmpty("subresource", subresource);
  request.AddUnlessEmpty("namespace", ns).AddUnlessEmpty("name", name);
  return request;
}

inline ObjectText ObjectRequest(uint32_t operation, const Resource& resource, Json object,
                                std::string_view subresource) {
  object = WithType(resource, std::move(object));
  const Json& metadata = object["metadata"];
  const bool named = operation != DAVIT_OP_CREATE || !subresource.empty();
  ObjectText request =
      Target(resource, metadata["namespace"].AsString(),
             named ? metadata["name"].AsString() : std::string_view(), subresource);
  request.Add("object", object);
  return request;
}

inline bool IsSameType(const Resource& a, const Resource& b) {
  return a.group == b.group && a.plural == b.plural;
}

inline std::vector<Path> PartlySeenArrays(const View& view, const Json& patch,
                                          const PatchOptions& options) {
  std::vector<Path> found;
  if (options.type == PatchType::kMerge) view.fields.FindPartlySeenArrays(patch, found);
  return found;
}

[[noreturn]] inline void RefusePatch(const Resource& resource, const Path& array) {
  throw Undeclared("a merge patch would replace the array " + array.ToString() +
                   ", of which the watch on " + resource.plural +
                   " sees only a part: declare it whole, or use Apply or a JSON patch");
}

inline bool IsAscii(std::string_view text) {
  for (const char c : text) {
    if (static_cast<unsigned char>(c) > 127) return false;
  }
  return true;
}

}  // namespace internal

inline std::optional<Object> Client::Get(const Watch& watch, const Key& key) const {
  constexpr size_t kUsualBytes = 120;
  internal::ObjectText request(kUsualBytes);
  request.Add("watch", watch.spec().position).AddText("name", key.name);
  request.AddUnlessEmpty("namespace", key.ns);
  auto reply = link_.TryCallForText(DAVIT_OP_CACHE_GET, request.Close(), DAVIT_NOT_FOUND);
  if (!reply) return std::nullopt;
  return Object(watch.spec().view, internal::Document::Unparsed{std::move(*reply)});
}

inline std::vector<Object> Client::List(const Watch& watch, const ListOptions& options) const {
  return ReadCache(DAVIT_OP_CACHE_LIST, watch, {}, options);
}

inline std::vector<Object> Client::Lookup(const Watch& watch, std::string_view index,
                                          std::string_view value,
                                          const ListOptions& options) const {
  return ReadCache(DAVIT_OP_CACHE_LOOKUP, watch, {{"index", index}, {"value", value}}, options);
}

inline std::vector<Object> Client::ReadCache(uint32_t operation, const Watch& watch, Json request,
                                             const ListOptions& options) const {
  request.Edit("watch") = watch.spec().position;
  internal::SetUnlessEmpty(request, "namespace", options.ns);
  internal::SetUnlessEmpty(request, "labelSelector", options.label_selector);
  std::vector<Object> objects;
  // Each item stays text until it is read, since a tree takes several times the memory.
  link_.ForEachItem(operation, request.Dump(), [&](std::string_view item) {
    objects.push_back(Object(watch.spec().view, internal::Document::Unparsed{std::string(item)}));
  });
  return objects;
}

inline Counts Client::Count(const Watch& watch, std::string_view index) const {
  const Json reply =
      link_.Call(DAVIT_OP_CACHE_COUNT, {{"watch", watch.spec().position}, {"index", index}});
  Counts counts{.total = reply["total"].AsInt()};
  for (const auto& [value, count] : reply["counts"].members())
    counts.by_value[value] = count.AsInt();
  return counts;
}

inline std::optional<Object> Client::GetLive(const Resource& resource, const Key& key,
                                             std::string_view subresource) const {
  std::optional<Json> reply =
      link_.TryCall(DAVIT_OP_GET, internal::Target(resource, key.ns, key.name, subresource).Close(),
                    DAVIT_NOT_FOUND);
  if (!reply) return std::nullopt;
  return Object(resource, std::move(*reply));
}

inline std::vector<Object> Client::ListLive(const Resource& resource,
                                            const LiveListOptions& options) const {
  constexpr int kPageSize = 500;
  const auto view = internal::WholeView(resource);
  std::vector<Object> objects;
  std::string next_page;
  do {
    internal::ObjectText request = internal::Target(resource, options.ns, "", "");
    request.AddUnlessEmpty("labelSelector", options.label_selector);
    request.AddUnlessEmpty("fieldSelector", options.field_selector);
    request.Add("limit", kPageSize).AddUnlessEmpty("continue", next_page);
    Json page = link_.TryCall(DAVIT_OP_LIST, request.Close(), DAVIT_OK).value_or(Json());
    for (Json& item : page.Edit("items").EditItems()) {
      objects.emplace_back(view, internal::WithType(resource, std::move(item)));
    }
    next_page = page["metadata"]["continue"].AsString();
  } while (!next_page.empty());
  return objects;
}

inline Object Client::Write(uint32_t operation, const Resource& resource,
                            internal::ObjectText request) const {
  return {internal::WholeView(resource),
          internal::Document::Unparsed{link_.CallForText(operation, request.Close())}};
}

inline Object Client::Create(const Resource& resource, Json object,
                             std::string_view subresource) const {
  return Write(DAVIT_OP_CREATE, resource,
               internal::ObjectRequest(DAVIT_OP_CREATE, resource, std::move(object), subresource));
}

inline Object Client::Update(const Resource& resource, Json object,
                             std::string_view subresource) const {
  return Write(DAVIT_OP_UPDATE, resource,
               internal::ObjectRequest(DAVIT_OP_UPDATE, resource, std::move(object), subresource));
}

inline Object Client::Apply(const Resource& resource, Json object,
                            const ApplyOptions& options) const {
  internal::ObjectText request =
      internal::ObjectRequest(DAVIT_OP_APPLY, resource, std::move(object), options.subresource);
  request.Add("force", options.force);
  return Write(DAVIT_OP_APPLY, resource, std::move(request));
}

inline Object Client::Patch(const Object& object, Json patch, const PatchOptions& options) const {
  const std::vector<Path> arrays = internal::PartlySeenArrays(object.view(), patch, options);
  if (!arrays.empty()) internal::RefusePatch(object.resource(), arrays.front());
  return SendPatch(object.resource(), object.key(), patch, options);
}

inline Object Client::Patch(const Resource& resource, const Key& key, Json patch,
                            const PatchOptions& options) const {
  for (const auto& watch : facts_->watches) {
    if (!internal::IsSameType(watch->view->resource, resource)) continue;
    for (const Path& array : internal::PartlySeenArrays(*watch->view, patch, options)) {
      if (!SeesWhole(resource, array)) internal::RefusePatch(resource, array);
    }
  }
  return SendPatch(resource, key, patch, options);
}

inline bool Client::SeesWhole(const Resource& resource, const Path& path) const {
  for (const auto& watch : facts_->watches) {
    if (internal::IsSameType(watch->view->resource, resource) &&
        watch->view->fields.SeenAt(path) == internal::FieldTree::Seen::kWhole) {
      return true;
    }
  }
  return false;
}

inline Object Client::PatchIfUnchanged(const Object& object, Json patch,
                                       std::string_view subresource) const {
  patch.Edit("metadata").Edit("resourceVersion") = object.resource_version();
  return Patch(object, std::move(patch), {.subresource = std::string(subresource)});
}

inline Object Client::SendPatch(const Resource& resource, const Key& key, const Json& patch,
                                const PatchOptions& options) const {
  internal::ObjectText request = internal::Target(resource, key.ns, key.name, options.subresource);
  request.Add("patch", patch);
  if (options.type != PatchType::kMerge) {
    request.AddText("type", options.type == PatchType::kJson ? "json" : "strategic");
  }
  return Write(DAVIT_OP_PATCH, resource, std::move(request));
}

inline bool Client::Delete(const Object& object, DeleteOptions options) const {
  options.uid = object.uid();
  return Delete(object.resource(), object.key(), options);
}

inline bool Client::Delete(const Resource& resource, const Key& key,
                           const DeleteOptions& options) const {
  internal::ObjectText request = internal::Target(resource, key.ns, key.name, "");
  request.AddUnlessEmpty("uid", options.uid);
  request.AddUnlessEmpty("resourceVersion", options.resource_version);
  request.AddUnlessEmpty("propagationPolicy", options.propagation_policy);
  if (options.grace_period_seconds) {
    request.Add("gracePeriodSeconds", *options.grace_period_seconds);
  }
  return link_.TryCall(DAVIT_OP_DELETE, request.Close(), DAVIT_NOT_FOUND).has_value();
}

inline void Client::Enqueue(Controller controller, const Key& key, Duration after) const {
  Json request = {{"controller", controller.position}, {"key", key.ToString()}};
  if (after.count() > 0) request.Edit("afterMs") = internal::Milliseconds(after);
  link_.Call(DAVIT_OP_ENQUEUE, request);
}

inline void Client::Record(const Object& object, const char* type, std::string_view reason,
                           std::string_view message) const {
  const Json request = {{"object", object.Reference()},
                        {"type", type},
                        {"reason", reason},
                        {"message", ToValidUtf8(message)}};
  // A dropped Event does not fail the hook. An Event that can never be sent is a bug, and throws.
  try {
    link_.Call(DAVIT_OP_EVENT, request);
  } catch (const Error& error) {
    if (error.status() == DAVIT_UNDECLARED || error.status() == DAVIT_BAD_REQUEST) throw;
  }
}

inline void Client::Log(const char* level, std::string_view message, const Json& fields) const {
  Json request = {{"level", level}, {"message", message}};
  if (fields.IsObject()) request.Edit("fields") = fields;
  link_.Send(DAVIT_OP_LOG, request);
}

inline HttpResponse Client::Http(const HttpRequest& request) const {
  Json call = {{"method", request.method},
               {"url", request.url},
               {"headers", Json::ObjectOf(request.headers)},
               {"timeoutMs", internal::Milliseconds(request.timeout)}};
  if (internal::IsAscii(request.body)) {
    internal::SetUnlessEmpty(call, "body", request.body);
  } else {
    call.Edit("bodyBase64") = Base64Encode(request.body);
  }
  const Json reply = link_.Call(DAVIT_OP_HTTP, call);
  HttpResponse response{.status = static_cast<int>(reply["status"].AsInt())};
  for (const auto& [name, value] : reply["headers"].members()) {
    response.headers[name] = value.AsString();
  }
  response.body = reply.Has("bodyBase64")
                      ? Base64Decode(reply["bodyBase64"].AsString()).value_or("")
                      : reply["body"].AsString();
  return response;
}

}  // namespace davit

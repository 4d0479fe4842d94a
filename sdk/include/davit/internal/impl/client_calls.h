// The Client's calls as operations. It completes davit/client.h: include that.
#pragma once

#include <algorithm>
#include <utility>

#include "davit/client.h"
#include "davit/internal/inline.h"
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

inline void AddDeleteOptions(ObjectText& request, const DeleteOptions& options) {
  request.AddUnlessEmpty("uid", options.uid);
  request.AddUnlessEmpty("resourceVersion", options.resource_version);
  request.AddUnlessEmpty("propagationPolicy", options.propagation_policy);
  if (options.grace_period_seconds) {
    request.Add("gracePeriodSeconds", *options.grace_period_seconds);
  }
}

inline ObjectText CollectionRequest(const Resource& resource, const LiveListOptions& which) {
  ObjectText request = Target(resource, which.ns, "", "");
  request.AddUnlessEmpty("labelSelector", which.label_selector);
  request.AddUnlessEmpty("fieldSelector", which.field_selector);
  return request;
}

inline bool IsAscii(std::string_view text) {
  for (const char c : text) {
    if (static_cast<unsigned char>(c) > 127) return false;
  }
  return true;
}

}  // namespace internal

DAVIT_INLINE Client Client::ForAnyThread() const {
  Client client(link_.WithHandle(facts_->handle), *facts_);
  client.options_ = options_;
  return client;
}

DAVIT_INLINE Client Client::With(const ApiOptions& options) const {
  link_.RequireLevelTwo("Client::With");
  Client client(link_, *facts_);
  client.options_ = {options_.dry_run || options.dry_run, options_.strict || options.strict,
                     options.query.IsNull() ? options_.query : options.query};
  return client;
}

DAVIT_INLINE std::string_view Client::Close(internal::ObjectText& request) const {
  if (options_.dry_run) request.Add("dryRun", true);
  if (options_.strict) request.AddText("fieldValidation", "Strict");
  if (!options_.query.IsNull()) request.Add("query", options_.query);
  return request.Close();
}

DAVIT_INLINE Time Client::Now() const {
  if (!link_.has_level_two()) return davit::Now();
  return Time(Time::duration(link_.Call(DAVIT_OP_NOW, Json::Object())["unixMicros"].AsInt()));
}

DAVIT_INLINE void Client::Sleep(Duration duration) const {
  link_.RequireLevelTwo("Client::Sleep");
  link_.Call(DAVIT_OP_SLEEP, {{"ms", internal::Milliseconds(duration)}});
}

DAVIT_INLINE Watch Client::AddWatch(const std::string& name, const WatchBuilder& watch) const {
  link_.RequireLevelTwo("Client::AddWatch");
  return Watch(facts_->added->Add(link_, name, watch.spec()));
}

DAVIT_INLINE bool Client::RemoveWatch(const std::string& name) const {
  link_.RequireLevelTwo("Client::RemoveWatch");
  return facts_->added->Remove(link_, name);
}

DAVIT_INLINE std::optional<Watch> Client::FindWatch(const std::string& name) const {
  auto spec = facts_->added->Find(name);
  if (!spec) return std::nullopt;
  return Watch(std::move(spec));
}

DAVIT_INLINE std::vector<UnsyncedNamespace> Client::Unsynced(const Watch& watch) const {
  link_.RequireLevelTwo("Client::Unsynced");
  const Json reply = link_.Call(DAVIT_OP_WATCH_STATUS, {{"watch", watch.spec().Position()}});
  std::vector<UnsyncedNamespace> unsynced;
  for (const Json& entry : reply["unsynced"].items()) {
    unsynced.push_back({entry["namespace"].AsString(), entry["problem"].AsString()});
  }
  return unsynced;
}

DAVIT_INLINE std::optional<Resource> Client::DiscoverKind(std::string_view api_version,
                                                          std::string_view kind) const {
  Key parts = Key::Parse(api_version);
  return Discover({std::move(parts.ns), std::move(parts.name), "", std::string(kind)});
}

DAVIT_INLINE std::optional<Resource> Client::Discover(const Resource& partial) const {
  link_.RequireLevelTwo("discovery");
  Json request = {{"group", partial.group}, {"version", partial.version}};
  request.Edit(partial.plural.empty() ? "kind" : "resource") =
      partial.plural.empty() ? partial.kind : partial.plural;
  const auto found = link_.TryCall(DAVIT_OP_DISCOVER, request.Dump(), DAVIT_NOT_FOUND);
  if (!found || (!partial.kind.empty() && (*found)["kind"] != partial.kind)) return std::nullopt;
  return Resource{partial.group, (*found)["version"].AsString(), (*found)["resource"].AsString(),
                  (*found)["kind"].AsString(),
                  (*found)["namespaced"].AsBool() ? Scope::kNamespaced : Scope::kCluster};
}

DAVIT_INLINE std::optional<Object> Client::Get(const Watch& watch, const Key& key) const {
  constexpr size_t kUsualBytes = 120;
  internal::ObjectText request(kUsualBytes);
  request.Add("watch", watch.spec().Position()).AddText("name", key.name);
  request.AddUnlessEmpty("namespace", key.ns);
  auto reply = link_.TryCallForText(DAVIT_OP_CACHE_GET, request.Close(), DAVIT_NOT_FOUND);
  if (!reply) return std::nullopt;
  return Object(watch.spec().view, internal::Document::Unparsed{std::move(*reply)});
}

DAVIT_INLINE std::vector<Object> Client::List(const Watch& watch,
                                              const ListOptions& options) const {
  return ReadCache(DAVIT_OP_CACHE_LIST, watch, {}, options);
}

DAVIT_INLINE std::vector<Object> Client::Lookup(const Watch& watch, std::string_view index,
                                                std::string_view value,
                                                const ListOptions& options) const {
  return ReadCache(DAVIT_OP_CACHE_LOOKUP, watch, {{"index", index}, {"value", value}}, options);
}

DAVIT_INLINE std::vector<Object> Client::ReadCache(uint32_t operation, const Watch& watch,
                                                   Json request, const ListOptions& options) const {
  request.Edit("watch") = watch.spec().Position();
  internal::SetUnlessEmpty(request, "namespace", options.ns);
  internal::SetUnlessEmpty(request, "labelSelector", options.label_selector);
  std::vector<Object> objects;
  // Each item stays text until it is read, since a tree takes several times the memory.
  link_.ForEachItem(operation, request.Dump(), [&](std::string_view item) {
    objects.push_back(Object(watch.spec().view, internal::Document::Unparsed{std::string(item)}));
  });
  return objects;
}

DAVIT_INLINE Counts Client::Count(const Watch& watch, std::string_view index) const {
  const Json reply =
      link_.Call(DAVIT_OP_CACHE_COUNT, {{"watch", watch.spec().Position()}, {"index", index}});
  Counts counts{.total = reply["total"].AsInt()};
  for (const auto& [value, count] : reply["counts"].members())
    counts.by_value[value] = count.AsInt();
  return counts;
}

DAVIT_INLINE std::optional<Object> Client::GetLive(const Resource& resource, const Key& key,
                                                   std::string_view subresource) const {
  internal::ObjectText request = internal::Target(resource, key.ns, key.name, subresource);
  std::optional<Json> reply = link_.TryCall(DAVIT_OP_GET, Close(request), DAVIT_NOT_FOUND);
  if (!reply) return std::nullopt;
  return Object(resource, std::move(*reply));
}

DAVIT_INLINE std::vector<Object> Client::ListLive(const Resource& resource,
                                                  const LiveListOptions& options) const {
  std::vector<Object> objects;
  ForEachLive(resource, options, [&](const Object& object) { objects.push_back(object); });
  return objects;
}

DAVIT_INLINE void Client::ForEachLive(const Resource& resource, const LiveListOptions& options,
                                      const std::function<void(const Object&)>& visit) const {
  const auto view = internal::WholeView(resource);
  std::string next_page;
  do {
    internal::ObjectText request = internal::CollectionRequest(resource, options);
    request.Add("limit", options.page_size).AddUnlessEmpty("continue", next_page);
    Json page = link_.TryCall(DAVIT_OP_LIST, Close(request), DAVIT_OK).value_or(Json());
    for (Json& item : page.Edit("items").EditItems()) {
      visit(Object(view, internal::WithType(resource, std::move(item))));
    }
    next_page = page["metadata"]["continue"].AsString();
  } while (!next_page.empty());
}

DAVIT_INLINE Object Client::Write(uint32_t operation, const Resource& resource,
                                  internal::ObjectText request) const {
  return {internal::WholeView(resource),
          internal::Document::Unparsed{link_.CallForText(operation, Close(request))}};
}

DAVIT_INLINE Object Client::Create(const Resource& resource, Json object,
                                   std::string_view subresource) const {
  return Write(DAVIT_OP_CREATE, resource,
               internal::ObjectRequest(DAVIT_OP_CREATE, resource, std::move(object), subresource));
}

DAVIT_INLINE Object Client::Update(const Resource& resource, Json object,
                                   std::string_view subresource) const {
  return Write(DAVIT_OP_UPDATE, resource,
               internal::ObjectRequest(DAVIT_OP_UPDATE, resource, std::move(object), subresource));
}

DAVIT_INLINE Object Client::Apply(const Resource& resource, Json object,
                                  const ApplyOptions& options) const {
  internal::ObjectText request =
      internal::ObjectRequest(DAVIT_OP_APPLY, resource, std::move(object), options.subresource);
  request.Add("force", options.force);
  return Write(DAVIT_OP_APPLY, resource, std::move(request));
}

DAVIT_INLINE Object Client::Patch(const Object& object, Json patch,
                                  const PatchOptions& options) const {
  const std::vector<Path> arrays = internal::PartlySeenArrays(object.view(), patch, options);
  if (!arrays.empty()) internal::RefusePatch(object.resource(), arrays.front());
  return SendPatch(object.resource(), object.key(), patch, options);
}

DAVIT_INLINE Object Client::Patch(const Resource& resource, const Key& key, Json patch,
                                  const PatchOptions& options) const {
  std::vector<std::shared_ptr<const internal::View>> views;
  for (const auto& watch : facts_->watches) {
    if (internal::IsSameType(watch->view->resource, resource)) views.push_back(watch->view);
  }
  facts_->added->AppendViews(resource, views);
  for (const auto& view : views) {
    for (const Path& array : internal::PartlySeenArrays(*view, patch, options)) {
      const auto sees_whole = [&](const auto& other) {
        return other->fields.SeenAt(array) == internal::FieldTree::Seen::kWhole;
      };
      if (std::none_of(views.begin(), views.end(), sees_whole))
        internal::RefusePatch(resource, array);
    }
  }
  return SendPatch(resource, key, patch, options);
}

DAVIT_INLINE Object Client::PatchIfUnchanged(const Object& object, Json patch,
                                             std::string_view subresource) const {
  patch.Edit("metadata").Edit("resourceVersion") = object.resource_version();
  return Patch(object, std::move(patch), {.subresource = std::string(subresource)});
}

DAVIT_INLINE Object Client::PatchDifference(const internal::KindInfo& kind, const Object& before,
                                            const Json& after, std::string_view subresource) const {
  return PatchIfUnchanged(before, kind.Difference(before.value(), after), subresource);
}

DAVIT_INLINE void Client::WarnOfSkipped(const Error& error) const {
  LogWarn("left an object out of a list", {{"error", error.what()}});
}

DAVIT_INLINE Object Client::SendPatch(const Resource& resource, const Key& key, const Json& patch,
                                      const PatchOptions& options) const {
  internal::ObjectText request = internal::Target(resource, key.ns, key.name, options.subresource);
  request.Add("patch", patch);
  if (options.type != PatchType::kMerge) {
    request.AddText("type", options.type == PatchType::kJson ? "json" : "strategic");
  }
  return Write(DAVIT_OP_PATCH, resource, std::move(request));
}

DAVIT_INLINE bool Client::Delete(const Object& object, DeleteOptions options) const {
  options.uid = object.uid();
  return Delete(object.resource(), object.key(), options);
}

DAVIT_INLINE bool Client::Delete(const Resource& resource, const Key& key,
                                 const DeleteOptions& options) const {
  internal::ObjectText request = internal::Target(resource, key.ns, key.name, "");
  internal::AddDeleteOptions(request, options);
  return link_.TryCall(DAVIT_OP_DELETE, Close(request), DAVIT_NOT_FOUND).has_value();
}

DAVIT_INLINE void Client::DeleteCollection(const Resource& resource, const LiveListOptions& which,
                                           const DeleteOptions& options) const {
  link_.RequireLevelTwo("Client::DeleteCollection");
  internal::ObjectText request = internal::CollectionRequest(resource, which);
  internal::AddDeleteOptions(request, options);
  static_cast<void>(link_.CallForText(DAVIT_OP_DELETE_COLLECTION, Close(request)));
}

DAVIT_INLINE void Client::Enqueue(Controller controller, const Key& key, Duration after) const {
  Json request = {{"controller", controller.position}, {"key", key.ToString()}};
  if (after.count() > 0) request.Edit("afterMs") = internal::Milliseconds(after);
  link_.Call(DAVIT_OP_ENQUEUE, request);
}

DAVIT_INLINE void Client::Record(const Object& object, const char* type, std::string_view reason,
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

DAVIT_INLINE void Client::Log(const char* level, std::string_view message,
                              const Json& fields) const {
  Json request = {{"level", level}, {"message", message}};
  if (fields.IsObject()) request.Edit("fields") = fields;
  link_.Send(DAVIT_OP_LOG, request);
}

DAVIT_INLINE HttpResponse Client::Http(const HttpRequest& request) const {
  Json call = {{"method", request.method},
               {"url", request.url},
               {"headers", Json::ObjectOf(request.headers)},
               {"timeoutMs", internal::Milliseconds(request.timeout)}};
  if (internal::IsAscii(request.body)) {
    internal::SetUnlessEmpty(call, "body", request.body);
  } else {
    call.Edit("bodyBase64") = Base64Encode(request.body);
  }
  if (!request.ca.empty() || !request.client_certificate.empty() || !request.client_key.empty()) {
    link_.RequireLevelTwo("a CA or a client certificate");
    call.Merge({{"ca", request.ca},
                {"clientCertificate", request.client_certificate},
                {"clientKey", request.client_key}});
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

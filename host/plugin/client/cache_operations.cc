#include "host/plugin/client/cache_operations.h"

#include <fmt/core.h>

#include "host/json/json_writer.h"
#include "host/wire/object_skimmer.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxReplyBytes = size_t{512} << 20U;

std::string ResourceOf(const Watch& watch) { return watch.spec().key.resource.FullName(); }

std::shared_ptr<cache::Subscription> Readable(const Watch& watch, cache::View view) {
  auto subscription = watch.subscription();
  if (subscription && subscription->IsReadable(view)) return subscription;
  const std::string problem = subscription ? subscription->status().problem.message : "";
  throw base::StatusError(base::ErrorKind::kNotSynced,
                          fmt::format("the cache of {} is not synced{}{}", ResourceOf(watch),
                                      problem.empty() ? "" : ": ", problem));
}

// An object outside the watch would otherwise pass for absent.
std::string NamespaceOf(const Watch& watch, const Payload& request) {
  std::string name_space = request.Text("namespace");
  const std::string& watched = watch.spec().key.name_space;
  if (name_space.empty()) return watched;
  if (watched.empty() || watched == name_space) return name_space;
  throw base::StatusError(base::ErrorKind::kUndeclared,
                          fmt::format(R"(the watch of {} keeps to namespace "{}", not "{}")",
                                      ResourceOf(watch), watched, name_space));
}

const cache::FieldPath& IndexOf(const Watch& watch, const Payload& request) {
  const std::string name = request.RequiredText("index");
  for (const IndexSpec& index : watch.spec().indexes) {
    if (index.name == name) return index.path;
  }
  throw base::StatusError(
      base::ErrorKind::kUndeclared,
      fmt::format("the watch of {} declares no index \"{}\"", ResourceOf(watch), name));
}

kube::LabelSelector SelectorOf(const Watch& watch, const Payload& request) {
  const auto selector = kube::LabelSelector::Parse(request.Text("labelSelector"));
  if (!selector) throw base::StatusError(base::ErrorKind::kInvalid, selector.error().message);
  for (const auto& requirement : selector->requirements()) {
    if (watch.spec().fields.Covers(cache::FieldPath{"metadata", "labels", requirement.key}))
      continue;
    throw base::StatusError(
        base::ErrorKind::kUndeclared,
        fmt::format("the watch of {} does not declare the field metadata.labels[\"{}\"]",
                    ResourceOf(watch), requirement.key));
  }
  return *selector;
}

std::string RenderList(const Watch& watch, const std::vector<cache::ObjectPtr>& objects,
                       const kube::LabelSelector& selector, const std::string& kind) {
  // Growing the text would copy it, and double its peak. Pages that stay unused take no memory.
  std::string out = R"({"items":[)";
  size_t most = out.size() + 2;
  for (const cache::ObjectPtr& object : objects) most += watch.MaxRenderedBytes(*object, kind) + 1;
  out.reserve(std::min(most, kMaxReplyBytes + 2 * wire::kMaxObjectBytes));
  std::string scratch;
  for (const cache::ObjectPtr& object : objects) {
    const json::JsonView json = object->Json(scratch);
    if (!selector.Matches(json)) continue;
    if (out.back() != '[') out += ',';
    watch.Render(*object, json, kind, out);
    if (out.size() > kMaxReplyBytes) {
      throw base::StatusError(base::ErrorKind::kTooLarge,
                              "a cached list may have at most 512 MiB; use an index");
    }
  }
  return std::move(out) + "]}";
}

std::string RenderCounts(const cache::IndexCounts& counts) {
  json::JsonWriter json;
  json.BeginObject().Member("total", counts.total).Key("counts").BeginObject();
  for (const auto& [value, count] : counts.counts) json.Member(value, count);
  return json.EndObject().EndObject().Take();
}

}  // namespace

davit_status ReadCache(const Watch& watch, const CallContext& caller, std::uint32_t operation,
                       const Payload& request, std::string& reply) {
  // A handler is told of what the store holds, so it may read that much.
  const auto view =
      caller.hook == DAVIT_HOOK_CHANGE ? cache::View::kStored : cache::View::kOwnWrites;
  if (operation == DAVIT_OP_CACHE_COUNT) {
    const cache::FieldPath& index = IndexOf(watch, request);
    reply = RenderCounts(Readable(watch, view)->Count(index, view));
    return DAVIT_OK;
  }
  if (operation == DAVIT_OP_CACHE_GET) {
    const std::string key =
        cache::MakeKey(NamespaceOf(watch, request), request.RequiredText("name"));
    const auto subscription = Readable(watch, view);
    const cache::ObjectPtr object = subscription->Get(key, view);
    if (!object) return DAVIT_NOT_FOUND;
    reply = watch.Render(*object, subscription->kind());
    return DAVIT_OK;
  }
  cache::Selection selection{NamespaceOf(watch, request)};
  if (operation == DAVIT_OP_CACHE_LOOKUP) {
    selection.index = &IndexOf(watch, request);
    if (!request.Has("value")) request.Fail("value", "is required");
    selection.value = request.Text("value");
  }
  const kube::LabelSelector selector = SelectorOf(watch, request);
  const auto subscription = Readable(watch, view);
  reply = RenderList(watch, subscription->List(selection, view), selector, subscription->kind());
  return DAVIT_OK;
}

}  // namespace davit::plugin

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

// Rejects a namespace outside the watch, whose objects would otherwise seem not to exist.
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

std::string RenderList(const Watch& watch, cache::View view, const cache::Selection& selection,
                       const Payload& request) {
  const kube::LabelSelector selector = SelectorOf(watch, request);
  const auto subscription = Readable(watch, view);
  const std::vector<cache::ObjectPtr> objects = subscription->List(selection, view);
  const std::string kind = subscription->kind();
  // Reallocating would double peak memory, while reserved pages cost none until they are used.
  std::string out = R"({"items":[)";
  size_t max_bytes = out.size() + 2;
  for (const cache::ObjectPtr& object : objects) {
    max_bytes += watch.MaxRenderedBytes(*object, kind) + 1;
  }
  out.reserve(std::min(max_bytes, kMaxReplyBytes + 2 * wire::kMaxObjectBytes));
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

}  // namespace

std::string CacheGet(const Watch& watch, cache::View view, const Payload& request) {
  const std::string key = cache::MakeKey(NamespaceOf(watch, request), request.RequiredText("name"));
  const auto subscription = Readable(watch, view);
  const cache::ObjectPtr object = subscription->Get(key, view);
  return object ? watch.Render(*object, subscription->kind()) : "";
}

std::string CacheList(const Watch& watch, cache::View view, const Payload& request) {
  return RenderList(watch, view, {NamespaceOf(watch, request)}, request);
}

std::string CacheLookup(const Watch& watch, cache::View view, const Payload& request) {
  const cache::Selection selection{NamespaceOf(watch, request), &IndexOf(watch, request),
                                   request.Text("value")};
  if (!request.Has("value")) request.Fail("value", "is required");
  return RenderList(watch, view, selection, request);
}

std::string CacheCount(const Watch& watch, cache::View view, const Payload& request) {
  const cache::FieldPath& index = IndexOf(watch, request);
  const auto [total, counts] = Readable(watch, view)->Count(index, view);
  json::JsonWriter json;
  json.BeginObject().Member("total", total).Key("counts").BeginObject();
  for (const auto& [value, count] : counts) json.Member(value, count);
  return json.EndObject().EndObject().Take();
}

}  // namespace davit::plugin

#include "host/plugin/client/cache_operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "host/json/json_writer.h"
#include "host/wire/object_skimmer.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxReplyBytes = size_t{512} << 20U;

std::string ResourceOf(const Watch& watch) { return watch.spec().key.resource.FullName(); }

[[noreturn]] void ThrowNotSynced(const Watch& watch, const cache::Subscription* subscription) {
  std::string message = "the cache of " + ResourceOf(watch);
  if (subscription != nullptr && !watch.spec().namespaces.empty()) {
    message += " in namespace " + subscription->key().name_space;
  }
  const std::string problem = subscription != nullptr ? subscription->status().problem.message : "";
  throw base::StatusError(base::ErrorKind::kNotSynced,
                          message + " is not synced" + (problem.empty() ? "" : ": " + problem));
}

std::shared_ptr<cache::Subscription> ReadableIn(const Watch& watch, std::string_view name_space,
                                                cache::View view) {
  auto subscription = watch.subscription(name_space);
  if (!subscription || !subscription->IsReadable(view)) ThrowNotSynced(watch, subscription.get());
  return subscription;
}

// Those that hold the objects of `name_space`, or of the whole watch if that is empty.
Subscriptions Readable(const Watch& watch, std::string_view name_space, cache::View view) {
  if (!name_space.empty()) return {ReadableIn(watch, name_space, view)};
  Subscriptions all = *watch.subscriptions();
  if (all.empty()) ThrowNotSynced(watch, nullptr);
  for (const auto& subscription : all) {
    if (!subscription->IsReadable(view)) ThrowNotSynced(watch, subscription.get());
  }
  return all;
}

// Rejects a namespace outside the watch, whose objects would otherwise seem not to exist.
std::string NamespaceOf(const Watch& watch, const Payload& request) {
  std::string name_space = request.Text("namespace");
  const std::string& watched = watch.spec().key.name_space;
  if (name_space.empty()) return watched;
  if (watch.spec().InformerOf(name_space)) return name_space;
  throw base::StatusError(
      base::ErrorKind::kUndeclared,
      watched.empty() ? fmt::format(R"(the watch of {} does not have "{}" among its namespaces)",
                                    ResourceOf(watch), name_space)
                      : fmt::format(R"(the watch of {} keeps to namespace "{}", not "{}")",
                                    ResourceOf(watch), watched, name_space));
}

const cache::IndexPaths& IndexOf(const Watch& watch, const Payload& request) {
  const std::string name = request.RequiredText("index");
  for (const IndexSpec& index : watch.spec().indexes) {
    if (index.name == name) return index.paths;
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
  std::vector<cache::ObjectPtr> objects;
  for (const auto& subscription : Readable(watch, selection.name_space, view)) {
    std::ranges::move(subscription->List(selection, view), std::back_inserter(objects));
  }
  const std::string kind = watch.kind();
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
  const std::string name_space = NamespaceOf(watch, request);
  if (!watch.spec().InformerOf(name_space)) request.Fail("namespace", "is required");
  const std::string key = cache::MakeKey(name_space, request.RequiredText("name"));
  const auto subscription = ReadableIn(watch, name_space, view);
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
  const cache::IndexPaths& index = IndexOf(watch, request);
  std::int64_t total = 0;
  cache::ValueCounts counts;
  for (const auto& subscription : Readable(watch, "", view)) {
    cache::IndexCounts part = subscription->Count(index, view);
    total += part.total;
    counts.merge(part.counts);  // Leaves behind the values that both have.
    for (const auto& [value, count] : part.counts) counts[value] += count;
  }
  json::JsonWriter json;
  json.BeginObject().Member("total", total).Key("counts").BeginObject();
  for (const auto& [value, count] : counts) json.Member(value, count);
  return json.EndObject().EndObject().Take();
}

std::string WatchStatus(const Watch& watch, cache::View view, const Payload& /*request*/) {
  json::JsonWriter json;
  json.BeginObject().Key("unsynced").BeginArray();
  for (const cache::WatchKey& key : watch.spec().Keys()) {
    const auto subscription = watch.subscription(key.name_space);
    if (subscription && subscription->IsReadable(view)) continue;
    json.BeginObject().Member("namespace", key.name_space);
    json.Member("problem", subscription ? subscription->status().problem.message : "").EndObject();
  }
  return json.EndArray().EndObject().Take();
}

}  // namespace davit::plugin

#include "host/plugin/controller/watch.h"

#include <algorithm>

#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

using cache::ChangeType;

bool IsOwner(const TriggerSpec& trigger, json::JsonView reference) {
  if (!reference["kind"].IsString(trigger.owner_kind)) return false;
  if (!trigger.any_owner && !reference["controller"].IsTrue()) return false;
  const std::string api_version = reference["apiVersion"].String();
  return cache::SplitKey(api_version).name_space == trigger.owner_group;
}

// For the mappings that read the object. Sorted, and without repeats.
std::vector<std::string> MappedKeys(const TriggerSpec& trigger, const cache::Object& object) {
  std::string scratch;
  const json::JsonView json = object.Json(scratch);
  std::vector<std::string> keys;
  if (trigger.map == Mapping::kField) {
    keys = cache::ScalarsAt(json, trigger.path);
  } else {
    for (const json::JsonView reference : json["metadata"]["ownerReferences"].Elements()) {
      if (IsOwner(trigger, reference)) keys.push_back(reference["name"].String());
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  std::erase(keys, "");
  const auto name_space = trigger.cluster_scoped ? "" : cache::SplitKey(object.key()).name_space;
  for (std::string& key : keys) key = cache::MakeKey(name_space, key);
  return keys;
}

void Enqueue(Controller& controller, const cache::Change& change, const std::string& key) {
  if (change.IsRoutine()) {
    controller.Enqueue(key, queue::Priority::kLow);
  } else {
    controller.EnqueueForChange(key, change.object->version());
  }
}

std::string HeadOf(const kube::GroupVersionResource& resource) {
  std::string head = R"({"apiVersion":)";
  json::AppendJsonString(head, resource.ApiVersion());
  return head + R"(,"kind":)";
}

}  // namespace

Watch::Watch(size_t position, WatchSpec spec, Sinks sinks)
    : position_(position),
      spec_(std::move(spec)),
      sinks_(sinks),
      projection_(spec_.fields),
      head_(HeadOf(spec_.key.resource)),
      partial_(!spec_.fields.IsWhole()) {}

void Watch::Subscribe(cache::InformerSource& informers, bool successor) {
  cache::SubscriptionRequest request{sinks_.telemetry.name, spec_.fields, {}, successor};
  for (const IndexSpec& index : spec_.indexes) request.indexes.push_back(index.path);
  cache::Listener& listener = *this;
  auto subscription = std::make_shared<cache::Subscription>(informers.InformerFor(spec_.key),
                                                            std::move(request), listener);
  const base::MutexLock lock(mutex_);
  subscription_ = std::move(subscription);
}

void Watch::Unsubscribe() {
  base::MutexLock lock(mutex_);
  const auto subscription = std::move(subscription_);
  lock.unlock();
  // A reader may hold it a little longer.
  if (subscription) subscription->Mute();
}

std::shared_ptr<cache::Subscription> Watch::subscription() const {
  const base::MutexLock lock(mutex_);
  return subscription_;
}

size_t Watch::MaxRenderedBytes(const cache::Object& object, std::string_view kind) const {
  constexpr size_t kMarkAndQuotes = 32;
  return head_.size() + kind.size() + kMarkAndQuotes + object.json_bytes();
}

void Watch::Render(const cache::Object& object, json::JsonView stored, std::string_view kind,
                   std::string& out) const {
  json::AppendJsonString(out.append(head_), kind);
  if (partial_) out += ",\"" DAVIT_PARTIAL_MARK "\":true";
  // The object's own brace becomes the comma. It always has a member, its metadata.
  const size_t brace = out.size();
  if (object.HasShape(projection_.shape())) {
    out += stored.text();
  } else {
    projection_.Apply(stored, out);
  }
  out[brace] = ',';
}

std::string Watch::Render(const cache::Object& object, std::string_view kind) const {
  std::string scratch;
  const json::JsonView stored = object.Json(scratch);
  std::string out;
  out.reserve(MaxRenderedBytes(object, kind));
  Render(object, stored, kind, out);
  return out;
}

void Watch::OnChange(const cache::Change& change, const std::string& kind) {
  if (!Predicate(change)) return;
  for (const TriggerSpec& trigger : spec_.triggers) EnqueueRequests(trigger, change, kind);
  if (!spec_.handler) return;
  if (!sinks_.notifications.Add({position_, change})) {
    sinks_.telemetry.dropped_deletes.Increment();
    sinks_.telemetry.log.Write(observe::LogLevel::kError, "too many deletes wait; dropped one",
                               {{"key", change.object->key()}});
  }
  sinks_.wakeup.Signal();
}

bool Watch::Predicate(const cache::Change& change) const {
  if (change.type != ChangeType::kUpdate || change.resync || !spec_.changes) return true;
  if (change.old->terminating() != change.object->terminating()) return true;
  std::string old_scratch;
  std::string new_scratch;
  return cache::DiffersAt(change.old->Json(old_scratch), change.object->Json(new_scratch),
                          *spec_.changes);
}

void Watch::EnqueueRequests(const TriggerSpec& trigger, const cache::Change& change,
                            const std::string& kind) {
  const cache::Object& object = *change.object;
  if (!cache::SplitKey(object.key()).name.starts_with(trigger.name_prefix)) return;
  Controller& controller = *sinks_.controllers[trigger.controller];
  switch (trigger.map) {
    case Mapping::kSelf:
      return Enqueue(controller, change, std::string(object.key()));
    case Mapping::kConstant:
      return Enqueue(controller, change, trigger.key);
    case Mapping::kTombstone:
      if (change.type != ChangeType::kDelete) return;
      controller.AddTombstone(
          {.resource = spec_.key.resource,
           .key = std::string(object.key()),
           .object = Render(object, kind),
           .rewound = change.rewound,
           .uid = std::string(object.uid()),
           .may_be_live = !spec_.key.labels.empty() || spec_.key.fields.SelectsMutableFields()});
      return;
    case Mapping::kOwner:
    case Mapping::kField:
      break;
  }
  const std::vector<std::string> keys = MappedKeys(trigger, object);
  for (const std::string& key : keys) Enqueue(controller, change, key);
  if (!change.old || change.resync) return;
  for (const std::string& key : MappedKeys(trigger, *change.old)) {
    if (!std::ranges::binary_search(keys, key)) Enqueue(controller, change, key);
  }
}

}  // namespace davit::plugin

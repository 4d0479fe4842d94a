#include "host/plugin/controller/watch.h"

#include <algorithm>
#include <utility>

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

std::string HeadOf(const kube::GroupVersionResource& resource) {
  std::string head = R"({"apiVersion":)";
  json::AppendJsonString(head, resource.ApiVersion());
  return head + R"(,"kind":)";
}

}  // namespace

Watch::Watch(size_t id, WatchSpec spec, Sinks sinks)
    : id_(id),
      spec_(std::move(spec)),
      projection_(spec_.fields),
      head_(HeadOf(spec_.key.resource)),
      partial_(!spec_.fields.IsWhole()),
      queued_(spec_.informers()),
      subscriptions_(std::make_shared<Subscriptions>()),
      sinks_(sinks) {}

void Watch::Subscribe(cache::InformerSource& informers, const std::string& plugin, bool successor) {
  cache::SubscriptionRequest request{plugin, spec_.fields, {}, successor};
  for (const IndexSpec& index : spec_.indexes) request.indexes.push_back(index.paths);
  auto subscriptions =
      std::make_shared<Subscriptions>(SubscribeTo(spec_, informers, request, *this));
  {
    const base::MutexLock lock(mutex_);
    subscriptions_ = std::move(subscriptions);
  }
  OnStatusChanged();
}

void Watch::Unsubscribe() {
  base::MutexLock lock(mutex_);
  const auto ended = std::exchange(subscriptions_, std::make_shared<Subscriptions>());
  lock.unlock();
  // A reader may hold them a little longer.
  for (const auto& subscription : *ended) subscription->Mute();
}

std::shared_ptr<const Subscriptions> Watch::subscriptions() const {
  const base::MutexLock lock(mutex_);
  return subscriptions_;
}

std::shared_ptr<cache::Subscription> Watch::subscription(std::string_view name_space) const {
  const std::optional<size_t> position = spec_.InformerOf(name_space);
  const base::MutexLock lock(mutex_);
  return position && !subscriptions_->empty() ? (*subscriptions_)[*position] : nullptr;
}

void Watch::Replay(const cache::Change& model) const {
  const auto all = subscriptions();
  for (const auto& subscription : *all) subscription->Replay(model);
}

void Watch::QueueNewlySynced() {
  if (!DefersInitialAdds() || spec_.triggers.empty()) return;
  const auto all = subscriptions();
  for (size_t i = 0; i < all->size(); ++i) {
    const cache::Subscription& subscription = *(*all)[i];
    const bool synced = subscription.status().synced;
    if (queued_[i].exchange(synced) || !synced) continue;
    const std::vector<cache::ObjectPtr> objects = subscription.List({}, cache::View::kStored);
    for (const cache::ObjectPtr& object : objects) {
      const base::MutexLock lock(sinks_mutex_);
      if (!sinks_) return;
      const cache::Change add{.object = object, .initial = true};
      for (const TriggerSpec& trigger : spec_.triggers) {
        EnqueueRequests(trigger, {spec_.key.resource, add}, "", *sinks_);
      }
    }
    // Such a key may be waiting for this cache, even if it is empty.
    const base::MutexLock lock(sinks_mutex_);
    for (const TriggerSpec& trigger : spec_.triggers) {
      if (!sinks_ || trigger.map != Mapping::kConstant) continue;
      sinks_->controllers[trigger.controller]->Enqueue(
          trigger.key_prefix + trigger.key, queue::Priority::kLow, {}, queue::Reason::kFirstList);
    }
  }
}

void Watch::Suspend() {
  const base::MutexLock lock(sinks_mutex_);
  sinks_.reset();
}

void Watch::CollectPendingDeletes(const NotificationQueue& notifications) {
  const base::MutexLock lock(sinks_mutex_);
  auto position = deletes_.begin();
  for (auto& [watch, change] : notifications.Pending()) {
    if (watch != id_ || change.type != ChangeType::kDelete) continue;
    position = std::next(deletes_.emplace(position, std::move(change), kind_));
  }
}

bool Watch::ForwardDeletesTo(std::shared_ptr<Watch> successor) {
  const base::MutexLock lock(sinks_mutex_);
  successor_ = std::move(successor);
  const auto deletes = std::exchange(deletes_, {});
  for (const auto& [change, kind] : deletes) successor_->OnChange(change, kind);
  return !deletes.empty();
}

size_t Watch::DropDeletes() {
  const bool wanted = spec_.handler || std::ranges::count(spec_.triggers, Mapping::kTombstone,
                                                          &TriggerSpec::map) > 0;
  const base::MutexLock lock(sinks_mutex_);
  const size_t count = std::exchange(deletes_, {}).size() + std::exchange(excess_deletes_, 0);
  return wanted ? count : 0;
}

std::string Watch::kind() const {
  // The first changes can come before Subscribe has returned.
  if (const base::MutexLock lock(sinks_mutex_); !kind_.empty()) return kind_;
  const auto all = subscriptions();
  for (const auto& subscription : *all) {
    if (std::string kind = subscription->kind(); !kind.empty()) return kind;
  }
  return "";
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
  const std::optional<size_t> informer =
      spec_.InformerOf(cache::SplitKey(change.object->key()).name_space);
  if (!informer) return;  // A predecessor's delete, in a namespace that is watched no more.
  const base::MutexLock lock(sinks_mutex_);
  if (!sinks_) {
    if (change.type != ChangeType::kDelete) return;
    if (successor_) return successor_->OnChange(change, kind);
    if (deletes_.size() < Controller::kMaxTombstones) {
      deletes_.emplace_back(change, kind);
    } else {
      ++excess_deletes_;
    }
    return;
  }
  if (!change.initial || !DefersInitialAdds() || queued_[*informer]) {
    const SeenChange seen{spec_.key.resource, change};
    for (const TriggerSpec& trigger : spec_.triggers) EnqueueRequests(trigger, seen, kind, *sinks_);
  }
  if (!spec_.handler) return;
  kind_ = kind;
  if (!sinks_->notifications.Add({id_, change})) {
    sinks_->telemetry.dropped_deletes.Increment();
    sinks_->telemetry.log.Write(observe::LogLevel::kError, "too many deletes wait; dropped one",
                                {{"key", change.object->key()}});
  }
  sinks_->wakeup.Signal();
}

void Watch::OnStatusChanged() {
  const base::MutexLock lock(sinks_mutex_);
  if (sinks_) sinks_->wakeup.Signal();
}

bool Watch::Predicate(const cache::Change& change) const {
  if (change.type != ChangeType::kUpdate || change.resync || !spec_.changes) return true;
  if (change.old->terminating() != change.object->terminating()) return true;
  std::string old_scratch;
  std::string new_scratch;
  return cache::DiffersAt(change.old->Json(old_scratch), change.object->Json(new_scratch),
                          *spec_.changes);
}

void Watch::EnqueueRequests(const TriggerSpec& trigger, const SeenChange& seen,
                            const std::string& kind, const Sinks& sinks) const {
  const cache::Change& change = seen.change;
  const cache::Object& object = *change.object;
  if (!cache::SplitKey(object.key()).name.starts_with(trigger.name_prefix)) return;
  Controller& controller = *sinks.controllers[trigger.controller];
  const auto enqueue = [&](std::string_view mapped) {
    controller.EnqueueForChange(std::string(trigger.key_prefix).append(mapped), seen);
  };
  switch (trigger.map) {
    case Mapping::kSelf:
      return enqueue(object.key());
    case Mapping::kConstant:
      return enqueue(trigger.key);
    case Mapping::kTombstone:
      if (change.type != ChangeType::kDelete) return;
      controller.AddTombstone(
          {.resource = spec_.key.resource,
           .key = std::string(object.key()),
           .object = Render(object, kind),
           .rewound = change.rewound,
           .uid = std::string(object.uid()),
           .may_be_live = !spec_.key.labels.empty() || spec_.key.fields.SelectsMutableFields(),
           .watch_name = spec_.name,
           .include_unselected = trigger.include_unselected});
      return;
    case Mapping::kOwner:
    case Mapping::kField:
      break;
  }
  const std::vector<std::string> keys = MappedKeys(trigger, object);
  for (const std::string& key : keys) enqueue(key);
  if (!change.old || change.resync) return;
  for (const std::string& key : MappedKeys(trigger, *change.old)) {
    if (!std::ranges::binary_search(keys, key)) enqueue(key);
  }
}

}  // namespace davit::plugin

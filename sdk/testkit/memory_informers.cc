#include "sdk/testkit/memory_informers.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace davit::testing {
namespace {

bool Selects(const cache::WatchKey& key, const Json& object) {
  if (object.IsNull()) return false;
  const std::string text = object.Dump();
  const auto view = json::JsonView::Trusted(text);
  return (key.name_space.empty() || key.name_space == Key::Of(object).ns) &&
         key.labels.Matches(view) && key.fields.Matches(view);
}

void List(cache::Informer& informer, const std::vector<Json>& objects, const std::string& kind,
          const std::string& version) {
  cache::Listing listing = informer.BeginList();
  listing.kind = kind;
  listing.version = version;
  listing.consistent = false;  // Own writes that are yet to be delivered stay visible.
  for (const Json& object : objects) {
    if (!Selects(informer.key(), object)) continue;
    std::string projected;
    listing.projection->Apply(json::JsonView::Trusted(object.Dump()), projected);
    informer.AddToList(listing, projected);
  }
  informer.FinishList(std::move(listing));
  informer.SetProblem({});
}

}  // namespace

std::shared_ptr<cache::Informer> MemoryInformers::InformerFor(const cache::WatchKey& key) {
  const std::lock_guard lock(mutex_);
  Entry& entry = informers_[key];
  if (!entry.informer) entry.informer = std::make_shared<cache::Informer>(key, clock_);
  return entry.informer;
}

bool MemoryInformers::NeedList() {
  const std::lock_guard lock(mutex_);
  std::erase_if(informers_,
                [](const auto& entry) { return entry.second.informer.use_count() == 1; });
  return std::ranges::any_of(informers_,
                             [&](const auto& entry) { return IsOutOfDate(entry.second); });
}

void MemoryInformers::Fill(const MemoryCluster& cluster) {
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : informers_) {
    if (!IsOutOfDate(entry)) continue;
    entry.denied = IsDenied(key);
    if (entry.denied) {
      entry.informer->SetProblem({"the test denies this watch", /*blocking=*/true});
      continue;
    }
    const std::vector<Json> objects = cluster.List(key.resource.FullName());
    entry.knows_kind = !objects.empty();
    List(*entry.informer, objects, entry.knows_kind ? objects.front()["kind"].AsString() : "",
         cluster.version());
  }
}

void MemoryInformers::Deny(const std::string& resource, const std::string& name_space,
                           bool denied) {
  const std::lock_guard lock(mutex_);
  denied_.erase({resource, name_space});
  if (denied) denied_.emplace(resource, name_space);
}

bool MemoryInformers::IsDenied(const cache::WatchKey& key) const {
  const std::string resource = key.resource.FullName();
  return denied_.contains({resource, ""}) || denied_.contains({resource, key.name_space});
}

bool MemoryInformers::IsOutOfDate(const Entry& entry) const {
  const cache::Informer& informer = *entry.informer;
  if (entry.denied != IsDenied(informer.key())) return true;
  return !entry.denied && (informer.version().empty() || informer.NeedsWiderList());
}

void MemoryInformers::Deliver(const ClusterChange& change) {
  const std::string& version = change.after["metadata"]["resourceVersion"].AsString();
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : informers_) {
    cache::Informer& informer = *entry.informer;
    if (key.resource.FullName() != change.resource || entry.denied || informer.version().empty())
      continue;
    // With no discovery, the first object tells the kind, and only a list can pass that on.
    if (!std::exchange(entry.knows_kind, true)) {
      List(informer, {}, change.after["kind"].AsString(), informer.version());
    }
    if (Selects(key, change.after)) {
      informer.Apply(change.deleted, json::JsonView::Trusted(change.after.Dump()));
    } else if (Selects(key, change.before)) {
      Json last = change.before;
      informer.Apply(true,
                     json::JsonView::Trusted(last.Set("metadata.resourceVersion", version).Dump()));
    }
    informer.Bookmark(version);
  }
}

}  // namespace davit::testing

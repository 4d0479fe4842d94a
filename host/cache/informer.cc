#include "host/cache/informer.h"

#include <algorithm>
#include <array>
#include <set>

#include "host/cache/subscription.h"
#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

bool IsSameObject(const ObjectPtr& stored, const wire::SkippedObject& skipped) {
  return stored && (skipped.uid.empty() || stored->uid() == skipped.uid);
}

// Appends the changes that result when `object` replaces `old`, which may be null. With
// `distrust_version`, an equal resource version does not prove that the object is unchanged.
void AppendChanges(ObjectPtr old, const ObjectPtr& object, bool rewound, bool distrust_version,
                   std::vector<Change>& changes) {
  if (old && old->uid() == object->uid()) {
    if (distrust_version || old->version() != object->version()) {
      changes.push_back({.type = ChangeType::kUpdate, .object = object, .old = std::move(old)});
    }
    return;
  }
  if (old) {
    changes.push_back({.type = ChangeType::kDelete, .object = std::move(old), .rewound = rewound});
  }
  changes.push_back({.type = ChangeType::kAdd, .object = object});
}

std::vector<Change> Differences(const Store& before, const Store& after, const Listing& listing) {
  std::vector<Change> changes;
  for (ObjectPtr& old : before.List({})) {
    if (after.Get(old->key())) continue;
    changes.push_back(
        {.type = ChangeType::kDelete, .object = std::move(old), .rewound = listing.rewound});
  }
  for (const ObjectPtr& object : after.List({})) {
    ObjectPtr old = before.Get(object->key());
    if (old == object) continue;
    const bool distrust_version = listing.rewound || listing.polled || object->version().empty();
    AppendChanges(std::move(old), object, listing.rewound, distrust_version, changes);
  }
  return changes;
}

ObjectPtr NewObject(std::string_view projected, const Projection& projection, Packer& packer) {
  const ObjectMeta meta = ObjectMeta::Of(json::JsonView::Trusted(projected));
  if (meta.key.empty()) return nullptr;
  return std::make_shared<const Object>(meta, packer.Pack(projected), projection.shape());
}

}  // namespace

ObjectPtr Listing::NewObject(std::string_view projected) {
  return cache::NewObject(projected, *projection, packer);
}

Informer::Informer(WatchKey key, const base::Clock& clock)
    : key_(std::move(key)),
      clock_(clock),
      log_({{"resource", key_.resource.FullName()}}),
      wanted_(std::make_shared<Projection>(FieldSet())),
      status_{key_} {}

InformerStatus Informer::status() const {
  const base::MutexLock lock(status_mutex_);
  InformerStatus status = status_;
  status.problem = problem_.message.empty() ? wider_list_problem_ : problem_.message;
  return status;
}

bool Informer::NeedsWiderList() const {
  const base::MutexLock lock(store_mutex_);
  return stored_ && !stored_->fields().Covers(wanted_->fields());
}

Listing Informer::BeginList() {
  const base::MutexLock lock(store_mutex_);
  return {.projection = wanted_,
          .number = ++lists_begun_,
          .same_fields = stored_ && stored_->fields() == wanted_->fields()};
}

bool Informer::AddToList(Listing& listing, std::string_view projected) const {
  // Reuse unchanged objects, so that a relist does not double the memory.
  if (listing.same_fields && !listing.rewound) {
    const ObjectMeta meta = ObjectMeta::Of(json::JsonView::Trusted(projected));
    base::MutexLock lock(store_mutex_);
    ObjectPtr stored = store_.Get(meta.key);
    lock.unlock();
    std::string unpacked;
    if (stored && stored->version() == meta.version && stored->Json(unpacked).text() == projected) {
      listing.objects.push_back(std::move(stored));
      return true;
    }
  }
  ObjectPtr object = listing.NewObject(projected);
  if (!object) return false;
  listing.objects.push_back(std::move(object));
  return true;
}

void Informer::SkipInList(Listing& listing, const wire::SkippedObject& object) {
  ReportSkipped(object);
  const base::MutexLock lock(store_mutex_);
  ObjectPtr stored = store_.Get(MakeKey(object.name_space, object.name));
  if (IsSameObject(stored, object)) listing.objects.push_back(std::move(stored));
}

bool Informer::FinishList(Listing listing) {
  {
    const base::MutexLock lock(update_mutex_);
    const auto lacks_fields = [&](const Subscription* subscription) {
      return subscription->subscribed_ &&
             !listing.projection->fields().Covers(subscription->request_.fields);
    };
    if (std::ranges::any_of(subscriptions_, lacks_fields)) return false;
    for (const Change& change : ReplaceStore(std::move(listing))) Notify(change);
    UpdateSubscribers();
  }
  WakeWaiters();
  SendInitialAdds();
  return true;
}

// The new store is built beside the old one, so that readers wait only for the swap.
std::vector<Change> Informer::ReplaceStore(Listing listing) {
  listing.rewound =
      listing.rewound || (!listing.polled && kube::VersionBefore(listing.version, version_));
  if (listing.rewound) {
    Count(&InformerCounters::rewinds);
    log_.Warn("the server's resource version went back; its storage was probably restored");
  }
  Store store = store_.EmptyCopy();
  for (const ObjectPtr& object : std::exchange(listing.objects, {})) {
    store.Put(object);
    if (!stored_) LogChange({.object = object});
  }
  std::vector<Change> changes;
  if (stored_) changes = Differences(store_, store, listing);
  packer_ = std::move(listing.packer);
  Count(&InformerCounters::lists);

  const base::MutexLock lock(store_mutex_);
  std::swap(store_, store);
  stored_ = std::move(listing.projection);
  kind_ = std::move(listing.kind);
  version_ = last_change_version_ = listing.version;
  for (Subscription* subscription : subscriptions_) {
    subscription->overlay_.AfterList(listing.consistent ? listing.number : 0);
  }
  return changes;
}

bool Informer::Apply(bool deleted, json::JsonView object) {
  std::string projected;
  projection().Apply(object, projected);
  return ApplyProjected(deleted, projected);
}

bool Informer::ApplyProjected(bool deleted, std::string_view projected) {
  const ObjectPtr state = NewObject(projected, projection(), packer_);
  if (!state) return false;
  base::MutexLock lock(update_mutex_);
  Update(state, deleted, std::string(state->version()));
  lock.unlock();
  WakeWaiters();
  return true;
}

void Informer::Skip(bool deleted, const wire::SkippedObject& object) {
  ReportSkipped(object);
  base::MutexLock lock(update_mutex_);
  const ObjectPtr stored = store_.Get(MakeKey(object.name_space, object.name));
  if (stored && (deleted || !IsSameObject(stored, object))) {
    Update(stored, true, object.resource_version);
  }
  lock.unlock();
  Bookmark(object.resource_version);
}

void Informer::Update(const ObjectPtr& state, bool deleted, const std::string& version) {
  std::vector<Change> changes;
  {
    const base::MutexLock lock(store_mutex_);
    if (!version.empty()) version_ = last_change_version_ = version;
    if (deleted) {
      ObjectPtr old = store_.Erase(state->key());
      if (old && old->uid() != state->uid()) {
        changes.push_back({.type = ChangeType::kDelete, .object = std::move(old)});
      }
      changes.push_back({.type = ChangeType::kDelete, .object = state});
    } else {
      AppendChanges(store_.Put(state), state, false, version.empty(), changes);
    }
    for (Subscription* subscription : subscriptions_) {
      for (const Change& change : changes) subscription->overlay_.AfterChange(change);
      subscription->overlay_.AfterNewVersion();
    }
  }
  {
    const base::MutexLock lock(status_mutex_);
    status_.objects = store_.size();
    status_.bytes = store_.bytes();
    status_.last_contact = clock_.WallNow();
  }
  for (const Change& change : changes) Notify(change);
}

void Informer::Bookmark(const std::string& version) {
  NoteContact();
  {
    const base::MutexLock update_lock(update_mutex_);
    const base::MutexLock lock(store_mutex_);
    // A server whose watch cache lags behind our list sends an older version.
    if (!version.empty() && !kube::VersionBefore(version, version_)) version_ = version;
    for (Subscription* subscription : subscriptions_) subscription->overlay_.AfterNewVersion();
  }
  WakeWaiters();
}

void Informer::WakeWaiters() {
  std::vector<std::stop_source> reached;
  base::MutexLock lock(store_mutex_);
  for (const auto& [version, done] : waiters_) {
    if (kube::VersionReached(version_, version)) reached.push_back(done);
  }
  lock.unlock();
  for (std::stop_source& done : reached) done.request_stop();
}

void Informer::ExpireWrites() {
  const base::MutexLock lock(store_mutex_);
  for (Subscription* subscription : subscriptions_) subscription->overlay_.Expire(clock_.Now());
}

std::string Informer::version() const {
  const base::MutexLock lock(store_mutex_);
  return version_;
}

std::string Informer::last_change_version() const {
  const base::MutexLock lock(store_mutex_);
  return last_change_version_;
}

void Informer::SetProblem(Problem problem) {
  const base::MutexLock update_lock(update_mutex_);
  {
    const base::MutexLock lock(status_mutex_);
    const bool synced = stored_ && !problem.blocking;
    if (problem == problem_ && synced == status_.synced) return;
    problem_ = std::move(problem);
    status_.synced = synced;
  }
  NotifyStatusChanged();
}

void Informer::SetWiderListProblem(std::string message) {
  {
    const base::MutexLock lock(status_mutex_);
    if (message == wider_list_problem_) return;
    wider_list_problem_ = std::move(message);
  }
  const base::MutexLock update_lock(update_mutex_);
  NotifyStatusChanged();
}

void Informer::SetEncoding(bool protobuf, std::string json_cause) {
  base::MutexLock lock(status_mutex_);
  status_.protobuf = protobuf;
  const bool is_news = std::exchange(status_.json_cause, json_cause) != json_cause;
  lock.unlock();
  if (is_news && !protobuf) log_.Info("reading JSON instead of protobuf", {{"cause", json_cause}});
}

void Informer::NoteContact() {
  const base::MutexLock lock(status_mutex_);
  status_.last_contact = clock_.WallNow();
}

void Informer::Count(std::uint64_t InformerCounters::* counter) {
  const base::MutexLock lock(status_mutex_);
  ++(status_.counters.*counter);
}

void Informer::Attach(Subscription& subscription) {
  {
    const base::MutexLock update_lock(update_mutex_);
    for (const IndexPaths& paths : subscription.request_.indexes) {
      auto index = store_.BuildIndex(paths);
      const base::MutexLock lock(store_mutex_);
      store_.AddIndex(paths, std::move(index));
    }
    {
      const base::MutexLock lock(store_mutex_);
      subscriptions_.push_back(&subscription);
    }
    UpdateSubscribers();
  }
  SendInitialAdds();
}

void Informer::Detach(Subscription& subscription) {
  const base::MutexLock update_lock(update_mutex_);
  {
    const base::MutexLock lock(store_mutex_);
    std::erase(subscriptions_, &subscription);
    for (const IndexPaths& paths : subscription.request_.indexes) store_.DropIndex(paths);
  }
  UpdateSubscribers();
}

void Informer::SendInitialAdds() {
  while (true) {
    const base::MutexLock lock(update_mutex_);
    const auto next = std::ranges::find_if(subscriptions_, [](const Subscription* subscription) {
      return subscription->subscribed_ && !subscription->filled_;
    });
    if (next == subscriptions_.end()) return;
    (*next)->SendNextInitialAdds();
  }
}

bool Informer::usable() const {
  const base::MutexLock lock(status_mutex_);
  return status_.synced;
}

void Informer::UpdateSubscribers() {
  FieldSet fields;
  std::set<std::string> names;
  for (Subscription* subscription : subscriptions_) {
    const SubscriptionRequest& request = subscription->request_;
    fields.Add(request.fields);
    names.insert(request.subscriber);
    if (stored_ && stored_->fields().Covers(request.fields)) subscription->subscribed_ = true;
  }
  if (fields != wanted_->fields()) {
    auto wanted = std::make_shared<const Projection>(std::move(fields));
    const base::MutexLock lock(store_mutex_);
    wanted_ = std::move(wanted);
  }
  const base::MutexLock lock(status_mutex_);
  status_.subscribers.assign(names.begin(), names.end());
  status_.objects = store_.size();
  status_.bytes = store_.bytes();
}

void Informer::Notify(const Change& change) {
  LogChange(change);
  for (Subscription* subscription : subscriptions_) subscription->Notify(change);
}

void Informer::NotifyStatusChanged() {
  for (const Subscription* subscription : subscriptions_) subscription->NotifyStatusChanged();
}

void Informer::LogChange(const Change& change) const {
  if (!observe::LogEnabled(observe::LogLevel::kDebug)) return;
  constexpr std::array<std::string_view, 3> kNames = {"add", "update", "delete"};
  log_.Debug(kNames.at(static_cast<size_t>(change.type)),
             {{"key", change.object->key()}, {"resourceVersion", change.object->version()}});
}

void Informer::ReportSkipped(const wire::SkippedObject& object) {
  Count(&InformerCounters::skipped_objects);
  log_.Warn("skipped an object; the cache keeps its last readable state",
            {{"key", MakeKey(object.name_space, object.name)}, {"cause", object.cause}});
}

}  // namespace davit::cache

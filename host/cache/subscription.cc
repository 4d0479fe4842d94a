#include "host/cache/subscription.h"

#include "host/kube/resource_version.h"

namespace davit::cache {

Subscription::Subscription(std::shared_ptr<Informer> informer, SubscriptionRequest request,
                           Listener& listener)
    : informer_(std::move(informer)),
      request_(std::move(request)),
      listener_(&listener),
      overlay_(informer_->store_, informer_->version_, request_.indexes) {
  informer_->Attach(*this);
}

Subscription::~Subscription() { informer_->Detach(*this); }

SubscriptionStatus Subscription::status() const {
  const bool filled = filled_;
  const base::MutexLock lock(informer_->status_mutex_);
  SubscriptionStatus status{filled, filled && informer_->status_.synced, informer_->problem_};
  if (!filled && status.problem.message.empty()) {
    status.problem.message = informer_->wider_list_problem_;
  }
  return status;
}

std::string Subscription::kind() const {
  const base::MutexLock lock(informer_->store_mutex_);
  return informer_->kind_;
}

ObjectPtr Subscription::Get(std::string_view key, View view) const {
  const base::MutexLock lock(informer_->store_mutex_);
  return view == View::kStored ? informer_->store_.Get(key) : overlay_.Get(key);
}

bool Subscription::IsReadable(View view) const {
  return filled_ && (view == View::kStored || informer_->usable());
}

std::vector<ObjectPtr> Subscription::List(const Selection& selection, View view) const {
  const base::MutexLock lock(informer_->store_mutex_);
  return view == View::kStored ? selection.From(informer_->store_) : overlay_.List(selection);
}

IndexCounts Subscription::Count(const IndexPaths& index, View view) const {
  const base::MutexLock lock(informer_->store_mutex_);
  if (view == View::kOwnWrites) return overlay_.Count(index);
  const Store& store = informer_->store_;
  return {static_cast<std::int64_t>(store.size()), store.Count(index)};
}

void Subscription::Replay(const Change& model) {
  std::string cursor;
  for (bool more = filled_; more;) {
    const base::MutexLock lock(informer_->update_mutex_);
    more = SendChunk(model, cursor);
  }
}

void Subscription::Mute() {
  const base::MutexLock lock(informer_->update_mutex_);
  listener_ = nullptr;
}

void Subscription::RecordWrite(json::JsonView object, const ObjectMeta& meta) {
  if (meta.key.empty() || meta.version.empty()) return;
  const WatchKey& watched = informer_->key();
  const bool labels_match = watched.labels.Matches(object);
  const bool fields_match = watched.fields.Matches(object);
  const bool unsure = !fields_match && !watched.fields.FindsAllFields(object);
  const base::MutexLock lock(informer_->store_mutex_);
  // If the field selector cannot be evaluated here, assume that its result has not changed.
  const bool selected = labels_match && (unsure ? !!overlay_.Get(meta.key) : fields_match);
  Overlay::Write write{.version = meta.version};
  if (selected && !kube::VersionReached(informer_->version_, meta.version)) {
    write.object = Project(object, meta);
  }
  Record(meta.key, std::move(write));
}

void Subscription::RecordDelete(const std::string& key, const std::string& uid,
                                const std::string& version) {
  const base::MutexLock lock(informer_->store_mutex_);
  Overlay::Write write{.version = version, .deleted_uid = uid};
  if (uid.empty()) {
    const ObjectPtr shown = overlay_.Get(key);
    if (!shown) return;
    write.deleted_uid = shown->uid();
  }
  Record(key, std::move(write));
}

void Subscription::AwaitVersion(const std::string& version, base::Duration longest,
                                const std::stop_token& cancel) const {
  std::stop_source done;
  const std::stop_callback on_cancel(cancel, [&done] { done.request_stop(); });
  base::MutexLock lock(informer_->store_mutex_);
  if (kube::VersionReached(informer_->version_, version)) return;
  const auto waiter = informer_->waiters_.emplace(informer_->waiters_.end(), version, done);
  lock.unlock();
  informer_->clock_.SleepFor(longest, done.get_token());
  lock.lock();
  informer_->waiters_.erase(waiter);
}

void Subscription::InheritWrites(const Subscription& predecessor) {
  if (predecessor.informer_ != informer_) return;
  const base::MutexLock lock(informer_->store_mutex_);
  overlay_.CopyWrites(predecessor.overlay_);
}

// Keeps the fields of all subscribers, so that a successor can inherit the write.
ObjectPtr Subscription::Project(json::JsonView object, const ObjectMeta& meta) const {
  const auto& stored = informer_->stored_;
  const auto& wanted = informer_->wanted_;
  const bool enough = stored == wanted || (stored && stored->fields().Covers(wanted->fields()));
  const Projection& projection = enough ? *stored : *wanted;
  std::string projected;
  projection.Apply(object, projected);
  return std::make_shared<Object>(meta, Packed{projected}, projection.shape());
}

void Subscription::Record(const std::string& key, Overlay::Write write) {
  write.lists_begun = informer_->lists_begun_;
  write.time = informer_->clock_.Now();
  overlay_.Record(key, std::move(write));
}

void Subscription::Notify(const Change& change) {
  // Skip an object whose initial add is still to come: that add will include this change.
  const bool had_add = filled_ || change.object->key() <= last_initial_add_;
  const bool inherited = request_.successor && change.type == ChangeType::kDelete;
  if (listener_ != nullptr && (had_add || inherited)) listener_->OnChange(change, informer_->kind_);
}

void Subscription::NotifyStatusChanged() const {
  if (listener_ != nullptr) listener_->OnStatusChanged();
}

void Subscription::SendNextInitialAdds() {
  if (SendChunk({.initial = true}, last_initial_add_)) return;
  filled_ = true;
  NotifyStatusChanged();
}

bool Subscription::SendChunk(Change model, std::string& cursor) {
  constexpr size_t kChunkSize = 256;
  if (listener_ == nullptr) return false;
  std::vector<ObjectPtr> objects = informer_->store_.ListAfter(cursor, kChunkSize);
  if (!objects.empty()) cursor = objects.back()->key();
  for (ObjectPtr& object : objects) {
    if (model.type == ChangeType::kUpdate) model.old = object;
    model.object = std::move(object);
    listener_->OnChange(model, informer_->kind_);
  }
  return objects.size() == kChunkSize;
}

}  // namespace davit::cache

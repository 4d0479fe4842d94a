#include "host/cache/subscription.h"

#include <algorithm>

#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

bool IsSelected(const Object& object, const Selection& selection) {
  if (!selection.name_space.empty() && SplitKey(object.key()).name_space != selection.name_space) {
    return false;
  }
  if (selection.index == nullptr) return true;
  std::string scratch;
  const auto values = ScalarsAt(object.Json(scratch), *selection.index);
  return std::binary_search(values.begin(), values.end(), selection.value);
}

void Tally(Census& census, const ObjectPtr& object, const FieldPath& index, int step) {
  if (!object) return;
  census.total += step;
  std::string scratch;
  for (const std::string& value : ScalarsAt(object->Json(scratch), index)) {
    if ((census.counts[value] += step) == 0) census.counts.erase(value);
  }
}

}  // namespace

Subscription::Subscription(std::shared_ptr<Informer> informer, SubscriptionRequest request,
                           Listener& listener)
    : informer_(std::move(informer)), request_(std::move(request)), listener_(&listener) {
  informer_->Attach(*this);
}

Subscription::~Subscription() { informer_->Detach(*this); }

SubscriptionStatus Subscription::status() const {
  const std::lock_guard lock(informer_->mutex_);
  return {active_, Allows(View::kOwnWrites), informer_->problem_};
}

std::string Subscription::kind() const {
  const std::lock_guard lock(informer_->mutex_);
  return informer_->kind_;
}

ObjectPtr Subscription::Get(std::string_view key, View view) const {
  const std::lock_guard lock(informer_->mutex_);
  return Find(key, view);
}

bool Subscription::IsReadable(View view) const {
  const std::lock_guard lock(informer_->mutex_);
  return Allows(view);
}

std::optional<Reading> Subscription::Read(std::string_view key, View view) const {
  const std::lock_guard lock(informer_->mutex_);
  if (!Allows(view)) return std::nullopt;
  return Reading{Find(key, view), informer_->kind_};
}

bool Subscription::Allows(View view) const {
  return active_ && (view == View::kStored || informer_->Usable());
}

ObjectPtr Subscription::Find(std::string_view key, View view) const {
  ObjectPtr stored = informer_->store_.Get(key);
  if (view == View::kStored) return stored;
  return overlay_.Resolve(key, std::move(stored), informer_->version_);
}

std::vector<ObjectPtr> Subscription::List(const Selection& selection, View view) const {
  std::unique_lock lock(informer_->mutex_);
  const Store& store = informer_->store_;
  std::vector<ObjectPtr> objects =
      selection.index == nullptr
          ? store.List(selection.name_space)
          : store.Lookup(*selection.index, selection.value, selection.name_space);
  const auto differences = Differences(view);
  lock.unlock();

  for (const auto& [stored, shown] : differences) {
    const std::string_view key = (stored ? stored : shown)->key();
    auto at = std::lower_bound(objects.begin(), objects.end(), key,
                               [](const ObjectPtr& a, std::string_view b) { return a->key() < b; });
    if (at != objects.end() && *at == stored) at = objects.erase(at);
    if (shown && IsSelected(*shown, selection)) objects.insert(at, shown);
  }
  return objects;
}

Census Subscription::Count(const FieldPath& index, View view) const {
  const std::lock_guard lock(informer_->mutex_);
  const Store& store = informer_->store_;
  Census census{static_cast<std::int64_t>(store.size()), store.Count(index)};
  for (const auto& [stored, shown] : Differences(view)) {
    Tally(census, stored, index, -1);
    Tally(census, shown, index, 1);
  }
  return census;
}

void Subscription::Replay(const Change& model) {
  const std::lock_guard lock(informer_->mutex_);
  TellAll(model);
}

void Subscription::Mute() {
  const std::lock_guard lock(informer_->mutex_);
  listener_ = nullptr;
}

void Subscription::RecordWrite(base::JsonView object, const Identity& identity) {
  if (identity.key.empty() || identity.version.empty()) return;
  const WatchKey& watched = informer_->key();
  const bool selected = watched.labels.Matches(object) && watched.fields.Matches(object);

  const std::lock_guard lock(informer_->mutex_);
  Overlay::Write write{.version = identity.version};
  if (selected && !kube::VersionReached(informer_->version_, identity.version)) {
    write.object = Keep(object, identity);
  }
  Record(identity.key, std::move(write));
}

void Subscription::RecordDelete(const std::string& key, const std::string& uid,
                                const std::string& version) {
  const std::lock_guard lock(informer_->mutex_);
  Overlay::Write write{.version = version, .deleted_uid = uid};
  if (uid.empty()) {
    const ObjectPtr shown = overlay_.Resolve(key, informer_->store_.Get(key), informer_->version_);
    if (!shown) return;
    write.deleted_uid = shown->uid();
  }
  Record(key, std::move(write));
}

bool Subscription::HasReached(std::string_view version) const {
  const std::lock_guard lock(informer_->mutex_);
  return kube::VersionReached(informer_->version_, version);
}

void Subscription::InheritWrites(const Subscription& predecessor) {
  if (predecessor.informer_ != informer_) return;
  const std::lock_guard lock(informer_->mutex_);
  overlay_ = predecessor.overlay_;
}

ObjectPtr Subscription::Keep(base::JsonView object, const Identity& identity) const {
  // Few writes are read back before the watch delivers them, so a small one is cut only then.
  // But every look-up in an index reads them all.
  constexpr size_t kLargestUncut = 4096;
  if (object.text().size() <= kLargestUncut && request_.indexes.empty()) {
    return std::make_shared<Object>(identity, Packed{object.text()});
  }
  // With all that the store has or will have, so that a successor can take the write over.
  const auto& stored = informer_->stored_;
  const auto& wanted = informer_->wanted_;
  const bool enough = stored == wanted || (stored && stored->fields().Covers(wanted->fields()));
  const Projection& projection = enough ? *stored : *wanted;
  std::string projected;
  projection.Apply(object, projected);
  return std::make_shared<Object>(identity, Packed{projected}, projection.shape());
}

void Subscription::Record(const std::string& key, Overlay::Write write) {
  write.lists_begun = informer_->lists_begun_;
  write.time = informer_->clock_.Now();
  overlay_.Record(key, std::move(write), informer_->store_, informer_->version_);
}

std::vector<Overlay::Difference> Subscription::Differences(View view) const {
  if (view == View::kStored) return {};
  return overlay_.Differences(informer_->store_, informer_->version_);
}

void Subscription::Tell(const Change& change) {
  const bool inherited = request_.successor && change.type == ChangeType::kDelete;
  if (listener_ != nullptr && (active_ || inherited))
         listener_->OnChange(change, informer_->kind_);
}

void Subscription::TellAll(Change model) {
  for (ObjectPtr& object : informer_->store_.List({})) {
    if (model.type == ChangeType::kUpdate) model.old = object;
    model.object = std::move(object);
    Tell(model);
  }
}

void Subscription::TellStatusChanged() {
  if (listener_ != nullptr) listener_->OnStatusChanged();
}

}  // namespace davit::cache

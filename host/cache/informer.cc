#include "host/cache/informer.h"

#include <algorithm>
#include <array>

#include "host/base/bell.h"
#include "host/cache/subscription.h"
#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

bool KeyBefore(const ObjectPtr& a, const ObjectPtr& b) { return a->key() < b->key(); }

bool IsSameObject(const ObjectPtr& stored, const kube::SkippedObject& skipped) {
  return stored && (skipped.uid.empty() || stored->uid() == skipped.uid);
}

// Tells `note` each change that `object` makes by taking the place of `old`, which may be null.
template <typename Note>
void NoteChanges(ObjectPtr old, const ObjectPtr& object, bool rewound, const Note& note) {
  if (old && old->uid() == object->uid()) {
    // After a restore, one version can stand for two states.
    if (rewound || old->version() != object->version()) {
      note({.type = ChangeType::kUpdate, .object = object, .old = std::move(old)});
    }
    return;
  }
  if (old) note({.type = ChangeType::kDelete, .object = std::move(old), .rewound = rewound});
  note({.type = ChangeType::kAdd, .object = object});
}

}  // namespace

Informer::Informer(WatchKey key, const base::Clock& clock, std::function<void()> on_widened)
    : key_(std::move(key)),
      clock_(clock),
      on_widened_(std::move(on_widened)),
      log_({{"resource", key_.resource.FullName()}}),
      wanted_(std::make_shared<Projection>(FieldSet())) {}

InformerStatus Informer::status() const {
  const std::lock_guard lock(mutex_);
  InformerStatus status{key_, store_.size(), store_.bytes(), Usable(), problem_.message};
  for (const Subscription* subscription : subscriptions_) {
    status.subscribers.push_back(subscription->request_.subscriber);
  }
  auto& names = status.subscribers;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  status.last_contact = last_contact_;
  status.counters = counters_;
  return status;
}

bool Informer::NeedsList() const {
  const std::lock_guard lock(mutex_);
  return !stored_ || listing_ || !stored_->fields().Covers(wanted_->fields());
}

Listing Informer::BeginList() {
  const std::lock_guard lock(mutex_);
  listing_ = wanted_;
  return {.projection = listing_,
          .number = ++lists_begun_,
          .same_fields = stored_ && stored_->fields() == listing_->fields()};
}

bool Informer::AddToList(Listing& listing, std::string_view projected) {
  const Identity identity = Identity::Of(base::JsonView::Trusted(projected));
  if (identity.key.empty()) return false;
  // Sharing what has not changed keeps a relist from doubling the memory.
  if (listing.same_fields && !listing.rewound) {
    const std::lock_guard lock(mutex_);
    ObjectPtr stored = store_.Get(identity.key);
    std::string unpacked;
    if (stored && stored->version() == identity.version &&
        stored->Json(unpacked).text() == projected) {
      listing.objects.push_back(std::move(stored));
      return true;
    }
  }
  listing.objects.push_back(
      std::make_shared<Object>(identity, packer_.Pack(projected), listing.projection->shape()));
  return true;
}

void Informer::SkipInList(Listing& listing, const kube::SkippedObject& object) {
  const std::lock_guard lock(mutex_);
  ReportSkipped(object);
  ObjectPtr stored = store_.Get(MakeKey(object.name_space, object.name));
  if (IsSameObject(stored, object)) listing.objects.push_back(std::move(stored));
}

void Informer::FinishList(Listing listing) {
  std::vector<ObjectPtr>& listed = listing.objects;
  std::sort(listed.begin(), listed.end(), KeyBefore);

  const std::lock_guard lock(mutex_);
  const bool rewound = listing.rewound || kube::VersionBefore(listing.version, version_);
  std::vector<Change> changes;
  for (const ObjectPtr& stored : store_.List({})) {
    if (std::binary_search(listed.begin(), listed.end(), stored, KeyBefore)) continue;
    store_.Erase(stored->key());
    changes.push_back({.type = ChangeType::kDelete, .object = stored, .rewound = rewound});
  }
  for (const ObjectPtr& object : listed) {
    if (!stored_) {
      store_.Put(object);
      LogChange({.object = object});
    } else if (store_.Get(object->key()) != object) {
      NoteChanges(store_.Put(object), object, rewound,
                  [&](Change change) { changes.push_back(std::move(change)); });
    }
  }
  stored_ = std::move(listing.projection);
  listing_ = nullptr;
  kind_ = std::move(listing.kind);
  version_ = std::move(listing.version);
  ++counters_.lists;
  if (rewound) {
    ++counters_.rewinds;
    log_.Warn("the server's resource version went back; its storage was probably restored");
  }

  for (const Change& change : changes) Publish(change);
  for (Subscription* subscription : subscriptions_) {
    if (listing.consistent) subscription->overlay_.ForgetBeforeList(listing.number);
    if (!subscription->active_ && stored_->fields().Covers(subscription->request_.fields)) {
      Activate(*subscription);
    }
  }
}

bool Informer::Apply(bool deleted, base::JsonView object) {
  std::string projected;
  projection().Apply(object, projected);
  return ApplyProjected(deleted, projected);
}

bool Informer::ApplyProjected(bool deleted, std::string_view projected) {
  const Identity identity = Identity::Of(base::JsonView::Trusted(projected));
  if (identity.key.empty()) return false;
  const auto state =
      std::make_shared<const Object>(identity, packer_.Pack(projected), projection().shape());

  const base::Bell::Hold hold;  // The first thing that a woken worker does is to read this cache.
  const std::lock_guard lock(mutex_);
  if (!identity.version.empty()) version_ = identity.version;
  last_contact_ = clock_.WallNow();
  if (deleted) {
    Remove(state);
  } else {
    NoteChanges(store_.Put(state), state, false, [this](const Change& change) { Publish(change); });
  }
  return true;
}

void Informer::Skip(bool deleted, const kube::SkippedObject& object) {
  const std::lock_guard lock(mutex_);
  ReportSkipped(object);
  if (!object.resource_version.empty()) version_ = object.resource_version;
  const ObjectPtr stored = store_.Get(MakeKey(object.name_space, object.name));
  if (stored && (deleted || !IsSameObject(stored, object))) Remove(stored);
}

void Informer::Bookmark(const std::string& version) {
  const std::lock_guard lock(mutex_);
  // A server whose cache lags behind our list marks an older version.
  if (!version.empty() && !kube::VersionBefore(version, version_)) version_ = version;
}

void Informer::SweepWrites() {
  const std::lock_guard lock(mutex_);
  for (Subscription* subscription : subscriptions_) {
    subscription->overlay_.Sweep(store_, version_, clock_.Now());
  }
}

std::string Informer::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

void Informer::SetProblem(Problem problem) {
  const std::lock_guard lock(mutex_);
  const bool watch_tried = stored_ != nullptr;
  if (problem == problem_ && watch_tried == watch_tried_) return;
  problem_ = std::move(problem);
  watch_tried_ = watch_tried;
  for (Subscription* subscription : subscriptions_) subscription->TellStatusChanged();
}

void Informer::NoteContact() {
  const std::lock_guard lock(mutex_);
  last_contact_ = clock_.WallNow();
}

void Informer::Count(std::uint64_t InformerCounters::* counter) {
  const std::lock_guard lock(mutex_);
  ++(counters_.*counter);
}

void Informer::Attach(Subscription& subscription) {
  const FieldSet& fields = subscription.request_.fields;
  bool widened = false;
  {
    const std::lock_guard lock(mutex_);
    subscriptions_.push_back(&subscription);
    wanted_ = std::make_shared<Projection>(WantedFields());
    for (const FieldPath& index : subscription.request_.indexes) store_.AddIndex(index);
    const auto& coming = listing_ ? listing_ : stored_;
    widened = coming && !coming->fields().Covers(fields);
    if (stored_ && !widened && stored_->fields().Covers(fields)) Activate(subscription);
  }
  if (widened && on_widened_) on_widened_();
}

void Informer::Detach(Subscription& subscription) {
  const std::lock_guard lock(mutex_);
  std::erase(subscriptions_, &subscription);
  wanted_ = std::make_shared<Projection>(WantedFields());
  for (const FieldPath& index : subscription.request_.indexes) store_.DropIndex(index);
}

void Informer::Activate(Subscription& subscription) {
  subscription.active_ = true;
  subscription.TellAll({.initial = true});
  subscription.TellStatusChanged();
}

FieldSet Informer::WantedFields() const {
  FieldSet fields;
  for (const Subscription* subscription : subscriptions_) fields.Add(subscription->request_.fields);
  return fields;
}


void Informer::Remove(const ObjectPtr& last_known) {
  const ObjectPtr old = store_.Erase(last_known->key());
  if (old && old->uid() != last_known->uid()) Publish({.type = ChangeType::kDelete, .object = old});
  Publish({.type = ChangeType::kDelete, .object = last_known});
}

void Informer::Publish(const Change& change) {
  LogChange(change);
  for (Subscription* subscription : subscriptions_) {
    subscription->overlay_.Observe(change, store_, version_);
    subscription->Tell(change);
  }
}

void Informer::LogChange(const Change& change) const {
  if (!base::LogEnabled(base::LogLevel::kDebug)) return;
  constexpr std::array<std::string_view, 3> kNames = {"add", "update", "delete"};
  log_.Debug(kNames.at(static_cast<size_t>(change.type)),
             {{"key", change.object->key()}, {"resourceVersion", change.object->version()}});
}

void Informer::ReportSkipped(const kube::SkippedObject& object) {
  ++counters_.skipped_objects;
  log_.Warn("skipped an object; the cache keeps its last readable state",
            {{"key", MakeKey(object.name_space, object.name)}, {"cause", object.cause}});
}

}  // namespace davit::cache

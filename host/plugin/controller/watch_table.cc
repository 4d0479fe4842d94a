#include "host/plugin/controller/watch_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace davit::plugin {
namespace {

// Whether a delete that one of them saw is a delete to the other.
bool SelectsTheSame(const WatchSpec& a, const WatchSpec& b) {
  return a.key.resource == b.key.resource && a.key.labels == b.key.labels &&
         a.key.fields == b.key.fields;
}

void InheritWrites(const Watch& predecessor, const Watch& successor) {
  const auto subscriptions = successor.subscriptions();
  for (const auto& subscription : *subscriptions) {
    if (const auto earlier = predecessor.subscription(subscription->key().name_space)) {
      subscription->InheritWrites(*earlier);
    }
  }
}

}  // namespace

WatchTable::WatchTable(const std::vector<WatchSpec>& declared, Watch::Sinks sinks)
    : sinks_(sinks), next_id_(declared.size()) {
  for (const WatchSpec& spec : declared) {
    declared_.push_back(std::make_shared<Watch>(declared_.size(), spec, sinks));
  }
  all_ = std::make_shared<Watches>(declared_);
}

std::shared_ptr<const WatchTable::Watches> WatchTable::all() const {
  const base::MutexLock lock(mutex_);
  return all_;
}

std::shared_ptr<Watch> WatchTable::Find(size_t id) const {
  if (id < declared_.size()) return declared_[id];
  const auto watches = all();
  const auto found = std::ranges::lower_bound(*watches, id, {}, &Watch::id);
  return found != watches->end() && (*found)->id() == id ? *found : nullptr;
}

bool WatchTable::IsSuspended(size_t id) {
  const base::MutexLock lock(change_mutex_);
  return std::ranges::any_of(suspended_, [&](const auto& entry) {
    return !entry.second.inherited && entry.second.watch->id() == id;
  });
}

bool WatchTable::AddedWatchTriggers(size_t controller) {
  const auto triggers = [&](const auto& entry) {
    return std::ranges::count(entry.second.watch->spec().triggers, controller,
                              &TriggerSpec::controller) > 0;
  };
  const base::MutexLock lock(change_mutex_);
  return std::ranges::any_of(added_, triggers) || std::ranges::any_of(suspended_, triggers);
}

void WatchTable::Subscribe(cache::InformerSource& informers, bool successor) {
  const base::MutexLock lock(change_mutex_);
  informers_ = &informers;
  for (const auto& watch : declared_) watch->Subscribe(informers, sinks_.telemetry.name, successor);
  // These come from the start hook. Whoever calls this starts the informers.
  for (const auto& [name, added] : added_) {
    added.watch->Subscribe(informers, sinks_.telemetry.name, successor);
  }
}

void WatchTable::Unsubscribe() {
  const base::MutexLock lock(change_mutex_);
  ended_ = true;
  const auto watches = all();
  for (const auto& watch : *watches) watch->Unsubscribe();
  suspended_.clear();
}

size_t WatchTable::Add(WatchSpec spec, std::string_view request) {
  const base::MutexLock lock(change_mutex_);
  if (ended_) throw base::StatusError(base::ErrorKind::kCancelled, "the plugin is stopping");
  const std::string name = spec.name;
  const auto same = added_.find(name);
  if (same != added_.end() && same->second.request == request) return same->second.watch->id();

  size_t informers = spec.informers();
  for (const auto& [other, added] : added_) {
    if (other != name) informers += added.watch->spec().informers();
  }
  if (informers > kMaxInformers) {
    throw base::StatusError(
        base::ErrorKind::kTooLarge,
        fmt::format("a plugin may add at most {} watches, counting each of their namespaces",
                    kMaxInformers));
  }

  std::shared_ptr<Watch> previous;
  std::optional<size_t> id;
  if (same != added_.end()) {
    previous = same->second.watch;
    previous->Suspend();
    previous->CollectPendingDeletes(sinks_.notifications);
  } else if (auto suspended = suspended_.extract(name)) {
    previous = std::move(suspended.mapped().watch);
    // The id ties it to its waiting changes, and to the backoff of one that crashed the process.
    if (!suspended.mapped().inherited && SelectsTheSame(previous->spec(), spec))
      id = previous->id();
  }
  const auto watch = std::make_shared<Watch>(id ? *id : next_id_++, std::move(spec), sinks_);
  added_[name] = {watch, std::string(request)};
  Publish();
  const bool continues = previous && SelectsTheSame(previous->spec(), watch->spec());
  if (continues) previous->ForwardDeletesTo(watch);
  Start(*watch, continues);
  if (continues) InheritWrites(*previous, *watch);
  if (previous) Discard(*previous);
  return watch->id();
}

bool WatchTable::Remove(const std::string& name) {
  const base::MutexLock lock(change_mutex_);
  suspended_.erase(name);
  const auto removed = added_.extract(name);
  if (!removed) return false;
  Publish();
  removed.mapped().watch->Unsubscribe();
  return true;
}

void WatchTable::Suspend() {
  const base::MutexLock lock(change_mutex_);
  for (auto& [name, added] : std::exchange(added_, {})) {
    added.watch->Suspend();
    suspended_[name] = {std::move(added.watch)};
  }
  suspended_until_.reset();
  Publish();
}

void WatchTable::Inherit(WatchTable& predecessor,
                         const std::function<bool(const WatchSpec&)>& allowed) {
  predecessor.Suspend();
  base::MutexLock predecessor_lock(predecessor.change_mutex_);
  const auto inherited = std::exchange(predecessor.suspended_, {});
  predecessor_lock.unlock();

  const base::MutexLock lock(change_mutex_);
  for (const auto& [name, suspended] : inherited) {
    Watch& watch = *suspended.watch;
    if (!suspended.inherited) watch.CollectPendingDeletes(predecessor.sinks_.notifications);
    const auto again = added_.find(name);
    if (again == added_.end() && allowed(watch.spec())) {
      suspended_[name] = {suspended.watch, /*inherited=*/true};
      continue;
    }
    if (again != added_.end() && SelectsTheSame(watch.spec(), again->second.watch->spec())) {
      const std::shared_ptr<Watch>& successor = again->second.watch;
      // It may already have queued the add of a newer object with the same name.
      if (watch.ForwardDeletesTo(successor)) successor->Replay({.initial = true});
      InheritWrites(watch, *successor);
    }
    Discard(watch);
  }
}

base::TimePoint WatchTable::ExpireSuspended(base::TimePoint now) {
  const base::MutexLock lock(change_mutex_);
  if (!suspended_until_) suspended_until_ = now + kLongestSuspension;
  if (now >= *suspended_until_) {
    for (const auto& [name, suspended] : std::exchange(suspended_, {})) Discard(*suspended.watch);
  }
  return suspended_.empty() ? base::TimePoint::max() : *suspended_until_;
}

void WatchTable::ExtendSuspension() {
  const base::MutexLock lock(change_mutex_);
  suspended_until_.reset();
}

void WatchTable::Discard(Watch& watch) const {
  watch.Unsubscribe();
  const size_t dropped = watch.DropDeletes();
  if (dropped == 0) return;
  sinks_.telemetry.dropped_deletes.Increment(static_cast<double>(dropped));
  sinks_.telemetry.log.Write(observe::LogLevel::kWarn,
                             "dropped deletes of a watch that was not added again as it was",
                             {{"watch", watch.spec().name}, {"deletes", std::to_string(dropped)}});
}

void WatchTable::Start(Watch& watch, bool successor) {
  if (informers_ == nullptr) return;
  watch.Subscribe(*informers_, sinks_.telemetry.name, successor);
  for (const cache::WatchKey& key : watch.spec().Keys()) informers_->Start(key);
}

void WatchTable::Publish() {
  auto watches = std::make_shared<Watches>(declared_);
  for (const auto& [name, added] : added_) watches->push_back(added.watch);
  std::ranges::sort(*watches, {}, &Watch::id);
  const base::MutexLock lock(mutex_);
  all_ = std::move(watches);
}

}  // namespace davit::plugin

#include "host/plugin/controller/notification_queue.h"

#include <algorithm>
#include <utility>

#include "host/queue/work_queue.h"

namespace davit::plugin {
namespace {

using cache::Change;
using cache::ChangeType;

// Whether both change the same object, and `earlier` does not delete it.
bool Continues(const Change& earlier, const Change& later) {
  return earlier.type != ChangeType::kDelete && earlier.object->uid() == later.object->uid();
}

}  // namespace

bool NotificationQueue::Add(Notification notification) {
  const base::MutexLock lock(mutex_);
  return Append(std::move(notification));
}

std::optional<Notification> NotificationQueue::Get() {
  const base::MutexLock lock(mutex_);
  if (!retries_.empty() && retries_.begin()->first <= clock_.Now()) {
    taken_ = retries_.extract(retries_.begin()).mapped();
  } else if (!ready_.empty()) {
    taken_ = ready_.extract(ready_.begin()).mapped();
  } else {
    return std::nullopt;
  }
  return Notification{(*taken_)->first.first, (*taken_)->second.entries.front().change};
}

void NotificationQueue::Done(bool handled, base::Duration least_backoff) {
  const base::MutexLock lock(mutex_);
  const ByKey::iterator key = std::exchange(taken_, std::nullopt).value();
  Changes& changes = key->second;
  if (!handled) {
    const base::Duration backoff = std::max(queue::RetryDelay(changes.failures),
                                            least_backoff * (1U << std::min(changes.failures, 8)));
    retries_.emplace(clock_.Now() + backoff, key);
    if (++changes.failures >= limits_.failures) FoldFailed(changes);
    return;
  }
  if (changes.entries.front().change.type == ChangeType::kAdd) changes.add_pending = false;
  if (!changes.entries.front().repeated) changes.failures = 0;
  Count(changes.entries.front().change, -1);
  changes.entries.pop_front();
  if (changes.entries.empty()) {
    by_key_.erase(key);
  } else {
    ready_.emplace(changes.entries.front().sequence, key);
  }
}

std::optional<base::Duration> NotificationQueue::NextRetry() const {
  const base::MutexLock lock(mutex_);
  if (retries_.empty()) return std::nullopt;
  return retries_.begin()->first - clock_.Now();
}

bool NotificationQueue::HasReady() const {
  const base::MutexLock lock(mutex_);
  return !ready_.empty();
}

bool NotificationQueue::HasInitial() const {
  const base::MutexLock lock(mutex_);
  return !ready_.empty() && ready_.begin()->first <= last_initial_;
}

size_t NotificationQueue::TakeFolds() {
  const base::MutexLock lock(mutex_);
  return std::exchange(folds_, 0);
}

std::vector<Notification> NotificationQueue::Pending() const {
  const base::MutexLock lock(mutex_);
  return Sorted();
}

void NotificationQueue::Restart(std::vector<Notification> inherited) {
  const base::MutexLock lock(mutex_);
  std::ranges::move(Sorted(), std::back_inserter(inherited));
  const ByKey before = std::exchange(by_key_, {});
  const auto retries = std::exchange(retries_, {});
  ready_.clear();
  deletes_ = old_state_bytes_ = 0;

  for (Notification& notification : inherited) {
    const Change& change = notification.change;
    const Key key = {notification.watch, std::string(change.object->key())};
    const auto known = by_key_.find(key);
    if (change.old && (known == by_key_.end() || !known->second.add_pending)) {
      Append({notification.watch, {.object = change.old, .initial = true}});
      by_key_.at(key).entries.back().repeated = true;
    }
    Append(std::move(notification));
  }
  // Redeliver an object that failed once before workers start. After two failures it stays in
  // backoff.
  for (const auto& [due, failed] : retries) {
    const auto key = by_key_.find(failed->first);
    if (key == by_key_.end()) continue;
    key->second.failures = failed->second.failures;
    if (key->second.failures >= limits_.failures) FoldFailed(key->second);
    if (key->second.failures < 2) continue;
    ready_.erase(key->second.entries.front().sequence);
    retries_.emplace(due, key);
  }
}

bool NotificationQueue::Append(Notification notification) {
  Change& change = notification.change;
  if (change.type == ChangeType::kDelete && deletes_ >= limits_.deletes) return false;
  const auto [key, is_new] =
      by_key_.try_emplace({notification.watch, std::string(change.object->key())});
  Changes& changes = key->second;
  const bool initial = change.initial;
  if (is_new || !Absorb(key, change)) {
    if (change.type != ChangeType::kUpdate) changes.add_pending = change.type == ChangeType::kAdd;
    Count(change, 1);
    changes.entries.push_back({++sequence_, std::move(change)});
    if (is_new) ready_.emplace(sequence_, key);
  }
  if (initial) last_initial_ = std::max(last_initial_, changes.entries.back().sequence);
  return true;
}

// True if `change` has become part of the key's last entry.
bool NotificationQueue::Absorb(ByKey::iterator key, const Change& change) {
  Changes& changes = key->second;
  Change& last = changes.entries.back().change;
  const bool only_entry = changes.entries.size() == 1;
  if ((only_entry && taken_ == key) || !Continues(last, change)) return false;
  // A resync or a repeated initial add has the same state as the last entry.
  if (change.resync || (change.initial && changes.add_pending)) {
    last.object = change.object;
    if (last.shards != change.shards) last.shards = {};
    return true;
  }
  const bool must_fold =
      (only_entry && changes.failures >= limits_.failures) ||
      (change.type == ChangeType::kUpdate && old_state_bytes_ > limits_.old_state_bytes);
  if (!must_fold) return false;
  Fold(last, change);
  if (change.type != ChangeType::kUpdate) changes.add_pending = change.type == ChangeType::kAdd;
  return true;
}

// Merges two changes: the old state of `earlier`, and the new state of `later`.
void NotificationQueue::Fold(Change& earlier, const Change& later) {
  ++folds_;
  Count(earlier, -1);
  if (later.type == ChangeType::kUpdate) {
    earlier.object = later.object;
    earlier.resync = false;
    earlier.shards = {};
  } else {
    earlier = later;
  }
  Count(earlier, 1);
}

void NotificationQueue::FoldFailed(Changes& changes) {
  changes.entries.front().repeated = false;
  Change& failed = changes.entries.front().change;
  auto next = std::next(changes.entries.begin());
  while (next != changes.entries.end() && Continues(failed, next->change)) {
    Fold(failed, next->change);
    Count(next->change, -1);
    next = changes.entries.erase(next);
  }
}

void NotificationQueue::Count(const Change& change, int step) {
  constexpr size_t kEntryBytes = 128;
  if (change.type == ChangeType::kDelete) deletes_ += step;
  if (change.old && !change.resync) old_state_bytes_ += step * (kEntryBytes + change.old->bytes());
}

std::vector<Notification> NotificationQueue::Sorted() const {
  std::map<std::uint64_t, Notification> by_sequence;
  for (const auto& [key, changes] : by_key_) {
    for (const Entry& entry : changes.entries) {
      by_sequence.emplace(entry.sequence, Notification{key.first, entry.change});
    }
  }
  std::vector<Notification> sorted;
  sorted.reserve(by_sequence.size());
  for (auto& [sequence, notification] : by_sequence) sorted.push_back(std::move(notification));
  return sorted;
}

}  // namespace davit::plugin

#include "host/plugin/mailbox.h"

#include <algorithm>
#include <utility>

#include "host/queue/work_queue.h"

namespace davit::plugin {
namespace {

using cache::ChangeType;

bool IsDelete(const Letter& letter) { return letter.change.type == ChangeType::kDelete; }

std::string KeyOf(const Letter& letter) {
  return std::to_string(letter.watch).append(" ").append(letter.change.object->key());
}

std::string IdentityOf(const Letter& letter) {
  return KeyOf(letter).append(" ").append(letter.change.object->uid());
}

// Keeps the oldest old state and the newest new one. `earlier` is no delete.
void Fold(cache::Change& earlier, cache::Change later) {
  if (later.type != ChangeType::kUpdate) {
    earlier = std::move(later);
    return;
  }
  earlier.object = std::move(later.object);
  earlier.resync = earlier.resync && later.resync;
  // A real change must not wait among the keys of a first list.
  earlier.changed_since = earlier.changed_since || !later.resync;
}

}  // namespace

bool Mailbox::Post(Letter letter) {
  const std::string identity = IdentityOf(letter);
  const std::lock_guard lock(mutex_);
  const bool is_delete = IsDelete(letter);
  const bool dropped = is_delete && deletes_ >= max_deletes_;
  const auto found = foldable_.find(identity);
  if (found == foldable_.end()) {
    if (dropped) return false;
    Count(letter, 1);
    const auto place = letters_.insert(letters_.end(), std::move(letter));
    if (!is_delete) foldable_.emplace(identity, place);
    return true;
  }
  const auto place = found->second;
  if (is_delete) foldable_.erase(found);
  Count(*place, -1);
  if (dropped) {
    letters_.erase(place);
    return false;
  }
  Fold(place->change, std::move(letter.change));
  Count(*place, 1);
  return true;
}

void Mailbox::PostFirst(const std::vector<Letter>& letters) {
  const std::lock_guard lock(mutex_);
  for (const Letter& letter : letters) Count(letter, 1);
  letters_.insert(letters_.begin(), letters.begin(), letters.end());
}

std::optional<Letter> Mailbox::Take() {
  const std::lock_guard lock(mutex_);
  if (!retries_.empty() && retries_.begin()->first <= clock_.Now()) {
    Letters& letters = held_.at(retries_.extract(retries_.begin()).mapped()).letters;
    taken_ = std::move(letters.front());
    letters.pop_front();
    return taken_;
  }
  while (!letters_.empty()) {
    if (!IsDelete(letters_.front())) foldable_.erase(IdentityOf(letters_.front()));
    Letter letter = std::move(letters_.front());
    letters_.pop_front();
    if (letter.change.initial) --initial_;
    const auto held = held_.empty() ? held_.end() : held_.find(KeyOf(letter));
    if (held == held_.end() || held->second.letters.empty()) return taken_ = std::move(letter);
    Hold(held->second, std::move(letter));
  }
  return std::nullopt;
}

void Mailbox::Settle(bool handled, base::Duration rest) {
  const std::lock_guard lock(mutex_);
  const std::optional<Letter> letter = std::exchange(taken_, std::nullopt);
  if (letter && handled && IsDelete(*letter)) --deletes_;
  if (!letter || (handled && held_.empty())) return;
  const std::string key = KeyOf(*letter);
  Held& held = held_[key];
  base::Duration delay{};
  if (handled) {
    held.failures = 0;
  } else {
    held.letters.push_front(*letter);
    delay = std::max(queue::RetryDelay(held.failures), rest * (1U << std::min(held.failures, 8)));
    ++held.failures;
  }
  if (held.letters.empty()) {
    held_.erase(key);
  } else {
    retries_.emplace(clock_.Now() + delay, key);
  }
}

std::optional<base::Duration> Mailbox::NextRetry() const {
  const std::lock_guard lock(mutex_);
  if (retries_.empty()) return std::nullopt;
  return retries_.begin()->first - clock_.Now();
}

bool Mailbox::HasInitial() const {
  const std::lock_guard lock(mutex_);
  return initial_ > 0;
}

void Mailbox::KeepOnlyDeletes() {
  const std::lock_guard lock(mutex_);
  // One failure may only have been bad timing, and the new process must not lead without that
  // object. The count stays, so that a second failure holds it back.
  std::erase_if(retries_, [&](const auto& retry) {
    Held& held = held_.at(retry.second);
    if (held.failures > 1) return false;
    letters_.splice(letters_.begin(), held.letters);
    return true;
  });
  letters_.remove_if([](const Letter& letter) { return !IsDelete(letter); });
  foldable_.clear();
  initial_ = 0;
}

std::vector<Letter> Mailbox::PendingDeletes() const {
  const std::lock_guard lock(mutex_);
  std::vector<Letter> deletes;
  if (taken_ && IsDelete(*taken_)) deletes.push_back(*taken_);
  const auto copy = [&](const Letters& letters) {
    std::copy_if(letters.begin(), letters.end(), std::back_inserter(deletes), IsDelete);
  };
  for (const auto& [key, held] : held_) copy(held.letters);
  copy(letters_);
  return deletes;
}

void Mailbox::Count(const Letter& letter, int step) {
  if (letter.change.initial) initial_ += step;
  if (IsDelete(letter)) deletes_ += step;
}

void Mailbox::Hold(Held& held, Letter letter) {
  Letter& last = held.letters.back();
  if (!IsDelete(last) && IdentityOf(last) == IdentityOf(letter)) {
    Fold(last.change, std::move(letter.change));
  } else {
    held.letters.push_back(std::move(letter));
  }
}

}  // namespace davit::plugin

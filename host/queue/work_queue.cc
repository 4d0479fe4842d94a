#include "host/queue/work_queue.h"

#include <algorithm>
#include <utility>

namespace davit::queue {

base::Duration RetryDelay(int earlier_failures, Backoff backoff) {
  base::Duration delay = backoff.first;
  for (int i = 0; i < earlier_failures && delay < backoff.longest; ++i) delay *= 2;
  return std::min(delay, backoff.longest);
}

void WorkQueue::SetFilter(std::function<bool(const std::string&)> filter) {
  if (!filter && !filter_) return;
  filter_ = std::move(filter);
  KeyList waiting = std::exchange(parked_, {});
  for (KeyList& list : lists_) waiting.splice(waiting.end(), list);
  for (Entry* const entry : waiting) PushBack(*entry);
}

bool WorkQueue::Add(const std::string& key, Priority priority, base::TimePoint now,
                    base::Duration delay, Reason reason) {
  if (entries_.size() >= capacity_ && !entries_.contains(key)) return false;
  Entry& entry = *entries_.try_emplace(key).first;
  entry.second.last_added = now;
  if (const auto due = std::max(now + delay, entry.second.not_before); due > now) {
    Schedule(entry, priority, reason, due);
  } else {
    MarkQueued(entry, priority, reason, now);
  }
  return true;
}

void WorkQueue::NoteDelete(const std::string& key, base::TimePoint now) {
  const auto found = entries_.find(key);
  if (found != entries_.end()) found->second.deleted = std::min(found->second.deleted, now);
}

std::vector<std::string> WorkQueue::DeletedBefore(base::TimePoint time) const {
  std::vector<std::string> keys;
  for (const auto& [key, state] : entries_) {
    if (state.deleted < time) keys.push_back(key);
  }
  return keys;
}

std::optional<Item> WorkQueue::TryTake(base::TimePoint now) {
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Entry& entry = *timers_.extract(timers_.begin()).mapped();
    entry.second.timer.reset();
    MarkQueued(entry, entry.second.timer_priority, entry.second.timer_reason, now);
  }
  if (filter_) ParkRejectedFronts();
  const bool has_low = !ListOf(Priority::kLow).empty();
  const bool has_high = !ListOf(Priority::kHigh).empty();
  if (!has_low && !has_high) return std::nullopt;
  const bool take_low = has_low && (!has_high || high_in_a_row_ >= kLowShare - 1);
  high_in_a_row_ = take_low || !has_low ? 0 : high_in_a_row_ + 1;

  const Priority priority = take_low ? Priority::kLow : Priority::kHigh;
  Entry& entry = *ListOf(priority).front();
  ListOf(priority).pop_front();
  entry.second.queued.reset();
  entry.second.running = true;
  entry.second.run = running_.emplace(running_.end(), &entry, now);
  return Item{entry.first, priority,           entry.second.failures, now - entry.second.queued_at,
              now,         entry.second.reason};
}

void WorkQueue::Done(const Item& item, const Requeue& requeue, base::TimePoint now) {
  Entry& entry = *entries_.find(item.key);
  State& state = entry.second;
  running_.erase(state.run);
  state.failures = requeue.retry ? state.failures + 1 : 0;
  if (requeue.retry) ++retries_;

  if (requeue.backoff > base::Duration::zero()) state.not_before = now + requeue.backoff;
  if (requeue.retry || requeue.again) {
    const base::Duration delay = std::max(
        requeue.retry ? RetryDelay(item.failures, backoff_) : *requeue.again, requeue.backoff);
    const Reason reason = requeue.retry ? Reason::kRetry : requeue.reason;
    if (delay > base::Duration::zero() || state.timer) {
      Schedule(entry, item.priority, reason, now + delay);
    } else {
      MarkQueued(entry, item.priority, reason, now);
    }
  }
  if (!state.queued && !requeue.retry) state.deleted = base::TimePoint::max();
  if (state.queued && state.not_before > now) {
    Schedule(entry, *std::exchange(state.queued, std::nullopt), state.reason, state.not_before);
  }
  state.running = false;
  if (state.queued) {
    PushBack(entry);
  } else if (!state.timer && state.not_before <= now) {
    entries_.erase(item.key);
  }
}

std::optional<base::TimePoint> WorkQueue::NextDue() const {
  if (!lists_[0].empty() || !lists_[1].empty()) return base::TimePoint();
  return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first);
}

void WorkQueue::EndBackoffs(base::TimePoint now) {
  for (Entry& entry : entries_) {
    if (std::exchange(entry.second.not_before, {}) > now) {
      Schedule(entry, Priority::kLow, Reason::kRetry, now);
    }
  }
}

void WorkQueue::ForgetEndedBackoffs(base::TimePoint now) {
  std::erase_if(entries_, [&](const Entry& entry) {
    const State& state = entry.second;
    return !state.queued && !state.running && !state.timer && state.not_before <= now;
  });
}

size_t WorkQueue::Drop(const std::function<bool(const std::string&, base::TimePoint)>& unwanted) {
  return std::erase_if(entries_, [&](const Entry& entry) {
    const State& state = entry.second;
    if (state.running || !unwanted(entry.first, state.last_added)) return false;
    if (state.queued) ListOf(state).erase(state.position);
    if (state.timer) timers_.erase(*state.timer);
    return true;
  });
}

std::optional<KeyPosition> WorkQueue::Find(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  const State& state = found->second;
  return KeyPosition{state.queued.has_value(), state.running,
                     state.timer ? std::optional((*state.timer)->first) : std::nullopt,
                     state.failures};
}

QueueStats WorkQueue::stats(base::TimePoint now) const {
  QueueStats stats{lists_[0].size(), lists_[1].size(), running_.size(), adds_, retries_};
  for (const auto& [entry, since] : running_) {
    stats.unfinished_work += now - since;
    stats.longest_running = std::max(stats.longest_running, now - since);
  }
  return stats;
}

std::vector<std::pair<std::string, base::TimePoint>> WorkQueue::Running() const {
  std::vector<std::pair<std::string, base::TimePoint>> keys;
  keys.reserve(running_.size());
  for (const auto& [entry, since] : running_) keys.emplace_back(entry->first, since);
  return keys;
}

void WorkQueue::ParkRejectedFronts() {
  for (KeyList& list : lists_) {
    while (!list.empty() && !filter_(list.front()->first)) {
      list.front()->second.parked = true;
      parked_.splice(parked_.end(), list, list.begin());
    }
  }
}

void WorkQueue::MarkQueued(Entry& entry, Priority priority, Reason reason, base::TimePoint now) {
  State& state = entry.second;
  state.reason = state.queued ? std::max(state.reason, reason) : reason;
  if (state.queued && *state.queued >= priority) return;
  if (!state.queued) {
    ++adds_;
    state.queued_at = now;
  } else if (!state.running) {
    ListOf(state).erase(state.position);
  }
  state.queued = priority;
  if (!state.running) PushBack(entry);
}

void WorkQueue::PushBack(Entry& entry) {
  entry.second.parked = filter_ && !filter_(entry.first);
  KeyList& list = ListOf(entry.second);
  entry.second.position = list.insert(list.end(), &entry);
}

void WorkQueue::Schedule(Entry& entry, Priority priority, Reason reason, base::TimePoint due) {
  State& state = entry.second;
  state.timer_priority = state.timer ? std::max(state.timer_priority, priority) : priority;
  if (state.timer) {
    const base::TimePoint earlier = (*state.timer)->first;
    due = std::max(std::min(due, earlier), state.not_before);
    if (due == earlier) return;
    timers_.erase(*state.timer);
  }
  state.timer_reason = reason;
  state.timer = timers_.emplace(due, &entry);
}

}  // namespace davit::queue

#include "host/queue/work_queue.h"

#include <algorithm>
#include <utility>

namespace davit::queue {

base::Duration RetryDelay(int earlier_failures) {
  using namespace std::chrono_literals;
  constexpr int kDoublingsToTheCap = 18;
  return std::min<base::Duration>(5ms * (1U << std::min(earlier_failures, kDoublingsToTheCap)),
                                  1000s);
}

bool WorkQueue::Add(const std::string& key, Priority priority, base::Duration delay) {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= capacity_ && !entries_.contains(key)) return false;
  Entry& entry = *entries_.try_emplace(key).first;
  const base::TimePoint now = clock_.Now();
  entry.second.last_added = now;
  if (const auto due = std::max(now + delay, entry.second.rests_until); due > now) {
    Schedule(entry, priority, due);
    return true;
  }
  if (!entry.second.wanted && !entry.second.running) workers_.WakeOne();
  Want(entry, priority, now);
  return true;
}

std::optional<Item> WorkQueue::TryTake() {
  const std::lock_guard lock(mutex_);
  return Pop();
}

std::optional<Item> WorkQueue::Take(const std::stop_token& stop) {
  // Busy workers would meet at the token's lock, which only a sleeper needs.
  if (auto item = stop.stop_requested() ? std::nullopt : TryTake()) return item;
  const std::stop_callback on_stop(stop, [this] {
    const std::lock_guard lock(mutex_);
    workers_.WakeAll();
  });
  std::unique_lock<std::mutex> lock(mutex_);
  while (!stop.stop_requested()) {
    if (auto item = Pop()) return item;
    workers_.Sleep(lock, timers_.empty() ? std::nullopt
                                         : std::optional(timers_.begin()->first - clock_.Now()));
  }
  workers_.WakeOne();  // This worker may have been the one woken for a key.
  return std::nullopt;
}

void WorkQueue::Done(const Item& item, const Sequel& sequel) {
  const base::Bell::Hold hold;
  const std::lock_guard lock(mutex_);
  // The few that run are in the CPU's caches, as the table of all keys is not.
  const auto run =
      std::ranges::find_if(running_, [&](const auto& one) { return one.first->first == item.key; });
  Entry& entry = *run->first;
  running_.erase(run);
  State& state = entry.second;
  state.running = false;
  state.failures = sequel.retry ? state.failures + 1 : 0;
  if (sequel.retry) ++retries_;

  if (sequel.retry || sequel.again || sequel.rest > base::Duration::zero()) {
    const base::TimePoint now = clock_.Now();
    if (sequel.rest > base::Duration::zero()) state.rests_until = now + sequel.rest;
    if (sequel.retry || sequel.again) {
      const base::Duration delay = sequel.retry ? RetryDelay(item.failures) : *sequel.again;
      Schedule(entry, item.priority, now + std::max(delay, sequel.rest));
    }
    if (state.wanted && state.rests_until > now) {
      Schedule(entry, *std::exchange(state.wanted, std::nullopt), state.rests_until);
    }
  }
  if (state.wanted) {
    Enter(entry);
    workers_.WakeOne();
  } else if (!state.timer) {
    entries_.erase(item.key);
  }
}

void WorkQueue::EndRests() {
  const std::lock_guard lock(mutex_);
  const base::TimePoint now = clock_.Now();
  for (Entry& entry : entries_) {
    if (std::exchange(entry.second.rests_until, {}) > now) Schedule(entry, Priority::kLow, now);
  }
}

size_t WorkQueue::Drop(const std::function<bool(const std::string&, base::TimePoint)>& unwanted) {
  const std::lock_guard lock(mutex_);
  return std::erase_if(entries_, [&](const Entry& entry) {
    const State& state = entry.second;
    if (state.running || !unwanted(entry.first, state.last_added)) return false;
    if (state.wanted) LineOf(*state.wanted).erase(state.place);
    if (state.timer) timers_.erase(*state.timer);
    return true;
  });
}

QueueStats WorkQueue::stats() const {
  const std::lock_guard lock(mutex_);
  QueueStats stats{lines_[0].size(), lines_[1].size(), running_.size(), adds_, retries_};
  const base::TimePoint now = clock_.Now();
  for (const auto& [entry, since] : running_) {
    stats.unfinished_work += now - since;
    stats.longest_running = std::max(stats.longest_running, now - since);
  }
  return stats;
}

std::vector<FailingKey> WorkQueue::FailingKeys(size_t most) const {
  const std::lock_guard lock(mutex_);
  std::vector<const Entry*> failing;
  for (const Entry& entry : entries_) {
    if (entry.second.failures > 0) failing.push_back(&entry);
  }
  const auto end = failing.begin() + static_cast<std::ptrdiff_t>(std::min(most, failing.size()));
  std::partial_sort(failing.begin(), end, failing.end(), [](const Entry* a, const Entry* b) {
    return std::tie(b->second.failures, a->first) < std::tie(a->second.failures, b->first);
  });
  std::vector<FailingKey> keys;
  for (auto at = failing.begin(); at != end; ++at) {
    keys.push_back({(*at)->first, (*at)->second.failures});
  }
  return keys;
}

void WorkQueue::Want(Entry& entry, Priority priority, base::TimePoint now) {
  State& state = entry.second;
  if (state.wanted && *state.wanted >= priority) return;
  if (!state.wanted) {
    ++adds_;
    state.wanted_since = now;
  } else if (!state.running) {
    LineOf(*state.wanted).erase(state.place);
  }
  state.wanted = priority;
  if (!state.running) Enter(entry);
}

void WorkQueue::Enter(Entry& entry) {
  Line& line = LineOf(entry.second.wanted.value_or(Priority::kLow));
  entry.second.place = line.insert(line.end(), &entry);
}

void WorkQueue::Schedule(Entry& entry, Priority priority, base::TimePoint due) {
  State& state = entry.second;
  state.timer_priority = state.timer ? std::max(state.timer_priority, priority) : priority;
  if (state.timer) {
    const base::TimePoint earlier = (*state.timer)->first;
    due = std::max(std::min(due, earlier), state.rests_until);
    if (due == earlier) return;
    timers_.erase(*state.timer);
  }
  const auto timer = timers_.emplace(due, &entry);
  state.timer = timer;
  // Every sleeping worker keeps the earliest time, since any of them may be called away.
  if (timer == timers_.begin()) workers_.WakeAll();
}

std::optional<Item> WorkQueue::Pop() {
  const base::TimePoint now = clock_.Now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Entry& entry = *timers_.extract(timers_.begin()).mapped();
    entry.second.timer.reset();
    Want(entry, entry.second.timer_priority, now);
  }
  const bool has_low = !LineOf(Priority::kLow).empty();
  const bool has_high = !LineOf(Priority::kHigh).empty();
  if (!has_low && !has_high) return std::nullopt;
  const bool take_low = has_low && (!has_high || high_in_a_row_ >= kLowShare - 1);
  high_in_a_row_ = take_low || !has_low ? 0 : high_in_a_row_ + 1;

  const Priority priority = take_low ? Priority::kLow : Priority::kHigh;
  Entry& entry = *LineOf(priority).front();
  LineOf(priority).pop_front();
  entry.second.wanted.reset();
  entry.second.running = true;
  running_.emplace_back(&entry, now);
  return Item{entry.first, priority, entry.second.failures, now - entry.second.wanted_since};
}

}  // namespace davit::queue

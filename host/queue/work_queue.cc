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

bool WorkQueue::Add(const std::string& key, Priority priority, base::TimePoint now,
                    base::Duration delay) {
  if (entries_.size() >= capacity_ && !entries_.contains(key)) return false;
  Entry& entry = *entries_.try_emplace(key).first;
  entry.second.last_added = now;
  if (const auto due = std::max(now + delay, entry.second.rests_until); due > now) {
    Schedule(entry, priority, due);
    return true;
  }
  if (!entry.second.wanted && !entry.second.running) workers_.WakeOne();
  Want(entry, priority, now);
  return true;
}

std::optional<Item> WorkQueue::TryTake(base::TimePoint now) {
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
  return Item{entry.first, priority, entry.second.failures, now - entry.second.wanted_since, now};
}

void WorkQueue::Done(const Item& item, const Sequel& sequel, base::TimePoint now) {
  const auto run = FindRun(item.key);
  Entry& entry = *run->first;
  running_.erase(run);
  State& state = entry.second;
  state.failures = sequel.retry ? state.failures + 1 : 0;
  if (sequel.retry) ++retries_;

  if (sequel.rest > base::Duration::zero()) state.rests_until = now + sequel.rest;
  if (sequel.retry || sequel.again) {
    const base::Duration delay =
        std::max(sequel.retry ? RetryDelay(item.failures) : *sequel.again, sequel.rest);
    if (delay > base::Duration::zero() || state.timer) {
      Schedule(entry, item.priority, now + delay);
    } else {
      Want(entry, item.priority, now);
    }
  }
  if (state.wanted && state.rests_until > now) {
    Schedule(entry, *std::exchange(state.wanted, std::nullopt), state.rests_until);
  }
  state.running = false;
  if (state.wanted) {
    Enter(entry);
  } else if (!state.timer) {
    entries_.erase(item.key);
  }
}

void WorkQueue::Sleep(std::unique_lock<std::mutex>& lock, base::TimePoint now) {
  workers_.Sleep(lock,
                 timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first - now));
}

void WorkQueue::PassOn() {
  if (!LineOf(Priority::kLow).empty() || !LineOf(Priority::kHigh).empty()) workers_.WakeOne();
}

void WorkQueue::EndRests(base::TimePoint now) {
  for (Entry& entry : entries_) {
    if (std::exchange(entry.second.rests_until, {}) > now) Schedule(entry, Priority::kLow, now);
  }
}

size_t WorkQueue::Drop(const std::function<bool(const std::string&, base::TimePoint)>& unwanted) {
  return std::erase_if(entries_, [&](const Entry& entry) {
    const State& state = entry.second;
    if (state.running || !unwanted(entry.first, state.last_added)) return false;
    if (state.wanted) LineOf(*state.wanted).erase(state.place);
    if (state.timer) timers_.erase(*state.timer);
    return true;
  });
}

QueueStats WorkQueue::stats(base::TimePoint now) const {
  QueueStats stats{lines_[0].size(), lines_[1].size(), running_.size(), adds_, retries_};
  for (const auto& [entry, since] : running_) {
    stats.unfinished_work += now - since;
    stats.longest_running = std::max(stats.longest_running, now - since);
  }
  return stats;
}

std::vector<FailingKey> WorkQueue::FailingKeys(size_t most) const {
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

// The few that run are in the CPU's caches, as the table of all keys is not.
WorkQueue::Runs::const_iterator WorkQueue::FindRun(const std::string& key) const {
  return std::ranges::find_if(running_, [&](const auto& run) { return run.first->first == key; });
}

}  // namespace davit::queue

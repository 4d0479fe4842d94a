#include "host/plugin/instance/leader_contexts.h"

#include <algorithm>
#include <utility>

namespace davit::plugin {

using namespace std::chrono_literals;

void LeaderContexts::Offer(election::Terms terms) {
  const base::MutexLock lock(mutex_);
  offered_ = std::move(terms);
}

void LeaderContexts::SetPaused(bool paused) {
  base::MutexLock lock(mutex_);
  paused_ = paused;
  lock.unlock();
  if (paused) EndAll();
}

void LeaderContexts::Close() {
  const base::MutexLock lock(mutex_);
  closed_ = true;
}

void LeaderContexts::EndAll() {
  base::MutexLock lock(mutex_);
  const std::vector<Slot> slots = slots_;
  lock.unlock();
  for (const Slot& slot : slots) {
    if (slot.leader) slot.leader->End();
  }
}

bool LeaderContexts::Uses(const election::Term& term) const {
  const base::MutexLock lock(mutex_);
  return leading_.get() == &term || std::ranges::any_of(slots_, [&](const Slot& slot) {
           return slot.term.get() == &term && slot.leader->MayWrite();
         });
}

bool LeaderContexts::MayWrite() const {
  const base::MutexLock lock(mutex_);
  return std::ranges::any_of(
      slots_, [](const Slot& slot) { return slot.leader && slot.leader->MayWrite(); });
}

bool LeaderContexts::Tidy(const std::shared_ptr<Runner>& runner) {
  bool changed = false;
  base::MutexLock lock(mutex_);
  for (size_t shard = 0; shard < slots_.size(); ++shard) {
    Slot& slot = slots_[shard];
    if (!slot.leader || slot.draining) continue;
    slot.draining = !slot.leader->MayWrite() || !IsOffered(shard) || offered_[shard] != slot.term;
    changed = changed || slot.draining;
  }
  lock.unlock();
  if (changed) Assign(runner);
  if (std::ranges::any_of(slots_, &Slot::draining)) EndDrained();

  lock.lock();
  const auto has_begun = [](const Slot& slot) { return slot.leader != nullptr; };
  if (slots_.size() == offered_.size() || std::ranges::any_of(slots_, has_begun)) return false;
  slots_.resize(offered_.size());
  lock.unlock();
  Assign(nullptr);
  return true;
}

bool LeaderContexts::CanBegin(size_t shard) const {
  const base::MutexLock lock(mutex_);
  return IsFree(shard);
}

std::shared_ptr<LeaderContext> LeaderContexts::Begin(size_t shard) {
  const base::MutexLock lock(mutex_);
  if (!IsFree(shard)) return nullptr;
  slots_[shard] = {offered_[shard], std::make_shared<LeaderContext>(offered_[shard])};
  if (shard == 0) leading_ = offered_[0];
  return slots_[shard].leader;
}

void LeaderContexts::FinishLeading() {
  const base::MutexLock lock(mutex_);
  leading_ = nullptr;
}

void LeaderContexts::Assign(std::shared_ptr<Runner> runner) {
  WorkerPool::Assignment assignment{.runner = std::move(runner)};
  for (const Slot& slot : slots_)
    assignment.leaders.push_back(slot.draining ? nullptr : slot.leader);
  workers_.Assign(std::move(assignment));
}

base::Duration LeaderContexts::Remaining() const {
  base::Duration least = base::Duration::max();
  for (const Slot& slot : slots_) {
    if (slot.leader) least = std::min(least, slot.leader->MayWrite() ? slot.term->Remaining() : 0s);
  }
  return least;
}

bool LeaderContexts::IsOffered(size_t shard) const {
  return !closed_ && offered_.size() == slots_.size() && offered_[shard];
}

bool LeaderContexts::IsFree(size_t shard) const {
  return !paused_ && IsOffered(shard) && offered_[shard]->MayWrite() && !slots_[shard].leader;
}

void LeaderContexts::EndDrained() {
  base::ShardBits running;
  for (const auto& queue : context_.retained.controllers) running |= queue->RunningShards(count());
  bool flushed = false;
  for (size_t shard = 0; shard < count(); ++shard) {
    if (!slots_[shard].draining) continue;
    const std::shared_ptr<LeaderContext> leader = slots_[shard].leader;
    if (leader->MayWrite()) {
      if (running[shard]) continue;
      if (!std::exchange(flushed, true)) context_.events.Flush(2s);
    }
    leader->End();
    const base::MutexLock lock(mutex_);
    slots_[shard] = {};
  }
}

}  // namespace davit::plugin

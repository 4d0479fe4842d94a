#include "host/shards/layout_publisher.h"

#include <utility>

namespace davit::shards {

void LayoutPublisher::OnSeen(Layout published) {
  const base::MutexLock lock(mutex_);
  published_ = std::move(published);
  auto earlier = std::exchange(changes_, {});
  for (const auto& [plugin, count] : published_) {
    if (count != kChanging) continue;
    changes_[plugin] = earlier.try_emplace(plugin, Change{clock_.Now()}).first->second;
  }
}

// Another leader may have finished a change and begun the next.
void LayoutPublisher::OnElected(std::shared_ptr<const election::Term> term) {
  const base::MutexLock lock(mutex_);
  term_ = std::move(term);
  for (auto& [plugin, change] : changes_) change = {clock_.Now()};
}

Layout LayoutPublisher::published() const {
  const base::MutexLock lock(mutex_);
  return published_;
}

bool LayoutPublisher::leading() const {
  const base::MutexLock lock(mutex_);
  return IsLeading();
}

Layout LayoutPublisher::Next(const Layout& configured) const {
  Layout next;
  for (const auto& [plugin, count] : configured) next[plugin] = kChanging;
  const base::MutexLock lock(mutex_);
  for (const auto& [plugin, count] : published_) {
    const size_t wanted = CountOf(configured, plugin);
    const bool done =
        count == kChanging ? IsLeading() && changes_.at(plugin).released : count == wanted;
    next[plugin] = done ? wanted : kChanging;
    if (done && wanted == 0) next.erase(plugin);
  }
  return next;
}

LayoutPublisher::Changes LayoutPublisher::Waiting() const {
  Changes waiting;
  const base::MutexLock lock(mutex_);
  for (const auto& [plugin, change] : changes_) {
    if (IsLeading() && !change.released) waiting[plugin] = change.since;
  }
  return waiting;
}

void LayoutPublisher::SetReleased(const std::string& plugin, base::TimePoint since) {
  const base::MutexLock lock(mutex_);
  const auto change = changes_.find(plugin);
  if (change != changes_.end() && change->second.since == since) change->second.released = true;
}

}  // namespace davit::shards

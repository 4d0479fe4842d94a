#pragma once

#include <map>
#include <memory>
#include <string>

#include "host/base/mutex.h"
#include "host/election/term.h"
#include "host/shards/layout.h"

namespace davit::shards {

// The leader's part. Each change of a plugin's shards, also from none or to none, takes two writes:
// first to kChanging, and to the new number once all old shards are released or expired.
// Thread-safe.
class LayoutPublisher {
 public:
  // When this leader first saw each plugin as kChanging.
  using Changes = std::map<std::string, base::TimePoint>;

  // `clock` must outlive it.
  explicit LayoutPublisher(const base::Clock& clock) : clock_(clock) {}

  void OnSeen(Layout published);
  void OnElected(std::shared_ptr<const election::Term> term);

  Layout published() const;
  bool leading() const;
  // What to publish with the next write.
  Layout Next(const Layout& configured) const;
  // Those whose old shards may still be held. Empty unless this host leads.
  Changes Waiting() const;
  // `since` is from Waiting, so that a check of an earlier change counts for nothing.
  void SetReleased(const std::string& plugin, base::TimePoint since);

 private:
  struct Change {
    base::TimePoint since;
    bool released = false;
  };

  bool IsLeading() const REQUIRES(mutex_) { return term_ && term_->MayWrite(); }

  const base::Clock& clock_;
  mutable base::Mutex mutex_;
  Layout published_ GUARDED_BY(mutex_);
  std::shared_ptr<const election::Term> term_ GUARDED_BY(mutex_);
  std::map<std::string, Change> changes_ GUARDED_BY(mutex_);  // Of each plugin that is kChanging.
};

}  // namespace davit::shards

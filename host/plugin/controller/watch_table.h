#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/controller/watch.h"

namespace davit::plugin {

// One instance's watches: those of its manifest, and those that it adds at run time. Thread-safe.
//
// Only the plugin knows why it added a watch, so a new instance or process must add it again. Until
// then the watch is suspended: it keeps its cache and collects deletes, but queues nothing.
class WatchTable {
 public:
  using Watches = std::vector<std::shared_ptr<Watch>>;

  static constexpr std::chrono::seconds kLongestSuspension{30};

  WatchTable(const std::vector<WatchSpec>& declared, Watch::Sinks sinks);

  const Watches& declared() const { return declared_; }
  // Ordered by id, and without the suspended ones.
  std::shared_ptr<const Watches> all() const;
  // Null if there is none.
  std::shared_ptr<Watch> Find(size_t id) const;
  // Whether a watch with that id may come back.
  bool IsSuspended(size_t id);
  // Whether an added or suspended watch has a trigger for the controller at that position.
  bool AddedWatchTriggers(size_t controller);

  // `informers` must stay valid until Unsubscribe, which is final.
  void Subscribe(cache::InformerSource& informers, bool successor);
  void Unsubscribe();

  // Returns its id. It replaces the watch of the same name, unless that came from an equal
  // `request`. Throws base::StatusError.
  size_t Add(WatchSpec spec, std::string_view request);
  bool Remove(const std::string& name);

  // Suspends every added watch.
  void Suspend();
  // Takes those of the predecessor's added watches that are `allowed`, suspended.
  void Inherit(WatchTable& predecessor, const std::function<bool(const WatchSpec&)>& allowed);
  // Ends the suspended watches kLongestSuspension after the first call, and says when that is.
  base::TimePoint ExpireSuspended(base::TimePoint now);
  // Makes the next ExpireSuspended count as the first.
  void ExtendSuspension();

 private:
  struct Added {
    std::shared_ptr<Watch> watch;
    std::string request;
  };

  struct Suspended {
    std::shared_ptr<Watch> watch;
    bool inherited = false;  // Its id is that of another table.
  };

  // Ends a suspended watch, and reports the deletes that it has not passed on.
  void Discard(Watch& watch) const;
  void Start(Watch& watch, bool successor) REQUIRES(change_mutex_);
  void Publish() REQUIRES(change_mutex_);

  const Watch::Sinks sinks_;
  Watches declared_;

  // Held for a whole change, which may walk a cache. Reads do not take it.
  base::Mutex change_mutex_;
  cache::InformerSource* informers_ GUARDED_BY(change_mutex_) = nullptr;
  bool ended_ GUARDED_BY(change_mutex_) = false;
  size_t next_id_ GUARDED_BY(change_mutex_);
  std::map<std::string, Added> added_ GUARDED_BY(change_mutex_);
  std::map<std::string, Suspended> suspended_ GUARDED_BY(change_mutex_);
  std::optional<base::TimePoint> suspended_until_ GUARDED_BY(change_mutex_);

  mutable base::Mutex mutex_;
  std::shared_ptr<const Watches> all_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin

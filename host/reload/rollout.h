#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/config/config.h"
#include "host/plugin/context/handover.h"
#include "host/reload/registry.h"

namespace davit::reload {

// All must live as long as the process.
struct Dependencies : plugin::InstanceDependencies {
  cache::InformerSource& informers;
  std::function<base::Status()> sync_informers;  // See InformerFactory::Sync.
  // Returns once `on_progress` has run, which caches call too, or after the given time.
  std::function<void(base::Duration)> wait_for_progress;
};

// How a rollout gets its plugins.
struct PluginLoader {
  std::function<decltype(ReadPlugin)> read = ReadPlugin;
  std::function<decltype(LoadPlugin)> load = LoadPlugin;
};

// Makes the registry match one config, in three steps. Only the last affects running plugins.
//
// Threading: not synchronized; one rollout runs at a time.
class Rollout {
 public:
  // Finds what differs, and runs each new plugin's preflight. Throws base::StatusError, unless
  // the plugin at fault can be skipped: one whose image is not pulled, one that is skipped already,
  // or any with `skip_invalid`.
  Rollout(const config::HostConfig& config, Registry& registry, const PluginLoader& loader = {},
          bool skip_invalid = false);
  Rollout(const Rollout&) = delete;
  Rollout& operator=(const Rollout&) = delete;
  // Stops the new instances that have not replaced their predecessors.
  ~Rollout();

  // Starts the new instances, which cannot act yet, with their caches and all their threads. Throws
  // base::StatusError if one rejects its settings and, on a `reload`, if one fails in any way. At
  // start-up those are retried instead. `dependencies` must outlive the rollout.
  void Start(const Dependencies& dependencies, bool reload);

  // Replaces each old instance: waits for its successor's caches, drains it, and lets the successor
  // act. The first step takes at most cacheSyncTimeout, and the second shutdownTimeout. A successor
  // that cannot work yet stays pending. Call it again, about once a second, until it returns true.
  bool Commit();

 private:
  // At least one of `old` and `next` is set.
  struct Swap {
    std::optional<Entry> old;
    std::optional<Entry> next;
    std::unique_ptr<plugin::WarmUp> warm_up;
    bool draining = false;
    bool replaced = false;     // The successor acts, though `old` may still answer webhooks.
    base::TimePoint deadline;  // Of the present step.
    std::optional<PendingUpgrade> pending;
    std::vector<std::string> denied;  // Permissions, as of the last check.
    base::TimePoint next_access_check;
  };
  enum class Progress { kWaiting, kPending, kDone };

  // Nothing if `old` runs as wanted.
  std::optional<Entry> Plan(config::PluginConfig config, const std::optional<Entry>& old,
                            const PluginLoader& loader) const;
  // Throws `error` if the plugin cannot be skipped.
  void Skip(const config::PluginConfig& config, const base::StatusError& error);
  void Launch(Swap& swap);
  void AwaitStart(const Entry& entry, bool reload, base::TimePoint deadline) const;
  Progress Advance(Swap& swap);
  // Why the old instance should keep running for now.
  std::optional<PendingUpgrade> FindBlocker(Swap& swap) const;
  void Replace(const Swap& swap);
  base::TimePoint Now() const { return dependencies_->clock.Now(); }
  void WaitUntil(base::TimePoint time) const { dependencies_->wait_for_progress(time - Now()); }

  const config::HostConfig config_;
  Registry& registry_;
  const bool skip_invalid_;
  const std::map<std::string, Skipped> skipped_before_ = registry_.skipped();
  std::map<std::string, Skipped> skipped_;
  const Dependencies* dependencies_ = nullptr;
  std::vector<Swap> swaps_;
};

}  // namespace davit::reload

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/reflector/informer_factory.h"
#include "host/config/config.h"
#include "host/kube/connection.h"
#include "host/plugin/instance/handover.h"
#include "host/reload/registry.h"

namespace davit::reload {

// What instances are given. All must live as long as the process.
struct Dependencies {
  kube::Connection& connection;
  cache::InformerFactory& informers;
  std::shared_ptr<net::WebClient> web;
  const base::Clock& clock;
  // Instances and caches call `on_progress` from any thread. It must signal `progress`.
  std::function<void()> on_progress;
  base::Wakeup& progress;
};

// Brings the registry in line with one config, in three steps of which only the last changes
// anything.
//
// Threading: not synchronized; one rollout runs at a time.
class Rollout {
 public:
  // Finds what differs, and tries each new plugin in a child. Throws base::StatusError.
  Rollout(const config::HostConfig& config, Registry& registry);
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
  // At least one side is there.
  struct Swap {
    std::optional<Entry> old;
    std::optional<Entry> next;
    std::unique_ptr<plugin::WarmUp> warm_up;
    bool draining = false;
    base::TimePoint deadline;  // Of the present step.
    std::optional<PendingUpgrade> pending;
    std::vector<std::string> denied;  // Permissions, as of the last check.
    base::TimePoint next_access_check;
  };
  enum class Progress { kWaiting, kPending, kDone };

  void Plan(config::PluginConfig config, std::optional<Entry> old);
  void Launch(Swap& swap);
  void AwaitStart(const Entry& entry, bool reload, base::TimePoint deadline) const;
  Progress Advance(Swap& swap);
  // Why the old instance should go on for now.
  std::optional<PendingUpgrade> FindObstacle(Swap& swap) const;
  void Finish(const Swap& swap);
  base::TimePoint Now() const { return dependencies_->clock.Now(); }

  const config::HostConfig config_;
  Registry& registry_;
  const Dependencies* dependencies_ = nullptr;
  std::vector<Swap> swaps_;
};

}  // namespace davit::reload

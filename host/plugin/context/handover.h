// What passes from one instance of a plugin to the next, beyond the controllers that they share.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "host/cache/informer.h"
#include "host/plugin/context/instance_context.h"

namespace davit::plugin {

// Fills the caches that a successor will need while its predecessor still works, so that no change
// is missed by both.
class WarmUp final : private cache::Listener {
 public:
  // `on_progress` runs, on any thread, when done() or causes() may have changed.
  WarmUp(const std::string& plugin, std::vector<WatchSpec> watches,
         cache::InformerSource& informers, std::function<void()> on_progress);

  // Each cache is synced or has reported a problem.
  bool done() const;
  // A message for each required cache that is not synced.
  std::vector<std::string> causes() const;

 private:
  void OnChange(const cache::Change& /*change*/, const std::string& /*kind*/) override {}
  void OnStatusChanged() override { on_progress_(); }

  const std::vector<WatchSpec> watches_;
  const std::function<void()> on_progress_;
  std::vector<Subscriptions> subscriptions_;
};

// A message that says why the cache of `watch` is not synced.
std::string DescribeUnsynced(const WatchSpec& watch, const cache::SubscriptionStatus& status);

// Call once the successor is subscribed: mutes the predecessor's watches that both have.
void MuteContinuedWatches(const InstanceContext& predecessor, const InstanceContext& successor);

// Call once the predecessor has drained or is revoked. Passes on its added watches, its pending
// changes and its writes that the caches do not show yet, and drops the work that the successor
// could never do.
void HandOver(InstanceContext& predecessor, InstanceContext& successor);

}  // namespace davit::plugin

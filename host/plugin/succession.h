// What passes from one instance of a plugin to the next, beyond the controllers that they share.
#pragma once

#include <memory>
#include <vector>

#include "host/cache/informer_factory.h"
#include "host/plugin/services.h"

namespace davit::plugin {

// Fills the caches that a successor will need while its predecessor still works, so that no change
// falls between the two.
class WarmUp final : private cache::Listener {
 public:
  WarmUp(const Services& successor, cache::InformerSource& informers);

  // Each cache is filled, or cannot be just now.
  bool done() const;

 private:
  void OnChange(const cache::Change& /*change*/, const std::string& /*kind*/) override {}
  void OnStatusChanged() override {}

  std::vector<std::unique_ptr<cache::Subscription>> subscriptions_;
};

// Call once the successor is subscribed: the predecessor no longer hears what both would.
void MuteContinuedWatches(const Services& predecessor, const Services& successor);

// Call once the predecessor has drained or is revoked. Hands on its pending deletes and its writes
// that the caches do not show yet, and drops the work that the successor could never do.
void HandOver(const Services& predecessor, Services& successor);

}  // namespace davit::plugin

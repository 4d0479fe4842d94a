#pragma once

#include <memory>
#include <vector>

#include "host/cache/subscription.h"
#include "host/plugin/manifest/watch_spec.h"

namespace davit::plugin {

// One for each informer of a watch, in the order of WatchSpec::Keys.
using Subscriptions = std::vector<std::shared_ptr<cache::Subscription>>;

Subscriptions SubscribeTo(const WatchSpec& watch, cache::InformerSource& informers,
                          const cache::SubscriptionRequest& request, cache::Listener& listener);

// A watch of several namespaces counts as filled or synced once one of them is, and each of the
// others is or has reported a problem. So a namespace that fails holds back no other.
cache::SubscriptionStatus StatusOf(const Subscriptions& subscriptions);

}  // namespace davit::plugin

#include "host/plugin/controller/subscriptions.h"

#include <fmt/core.h>

#include "host/base/text.h"

namespace davit::plugin {

Subscriptions SubscribeTo(const WatchSpec& watch, cache::InformerSource& informers,
                          const cache::SubscriptionRequest& request, cache::Listener& listener) {
  Subscriptions subscriptions;
  for (const cache::WatchKey& key : watch.Keys()) {
    subscriptions.push_back(
        std::make_shared<cache::Subscription>(informers.InformerFor(key), request, listener));
  }
  return subscriptions;
}

cache::SubscriptionStatus StatusOf(const Subscriptions& subscriptions) {
  if (subscriptions.empty()) return {};
  if (subscriptions.size() == 1) return subscriptions.front()->status();
  constexpr size_t kMaxNamed = 3;
  std::vector<std::string> problems;
  size_t failing = 0;
  size_t refused = 0;
  cache::SubscriptionStatus any;
  cache::SubscriptionStatus settled{.filled = true, .synced = true};
  for (const auto& subscription : subscriptions) {
    const auto [filled, synced, problem] = subscription->status();
    any.filled |= filled;
    any.synced |= synced;
    refused += problem.blocking ? 1 : 0;
    if (problem.message.empty()) {
      settled.filled &= filled;
      settled.synced &= synced;
    } else if (++failing <= kMaxNamed) {
      problems.push_back(
          fmt::format("in namespace {}: {}", subscription->key().name_space, problem.message));
    }
  }
  if (failing > kMaxNamed) {
    problems.push_back(fmt::format("and in {} more namespaces", failing - kMaxNamed));
  }
  return {any.filled && settled.filled,
          any.synced && settled.synced,
          {base::Join(problems, "; "), refused == subscriptions.size()}};
}

}  // namespace davit::plugin

#include "host/webhooks/holds.h"

#include <algorithm>

#include "host/webhooks/router.h"

namespace davit::webhooks {
namespace {

using Instances = std::vector<std::shared_ptr<plugin::Instance>>;

// The instances that have webhooks, without those of an upgrade that is only pending.
struct Serving {
  explicit Serving(const reload::Registry& registry) {
    const Instances all = registry.instances();
    std::set<std::string> replaced;
    // An instance comes after its predecessor.
    for (const auto& instance : all) {
      const plugin::Lifecycle::Status status = instance->status();
      if (status.drain_requested && status.active) replaced.insert(instance->name());
      if (instance->manifest().webhooks.empty()) continue;
      if (status.drain_requested) {
        draining.push_back(instance);
      } else if (status.active || replaced.contains(instance->name())) {
        current.push_back(instance);
      }
    }
  }

  Instances current;
  Instances draining;
};

}  // namespace

std::vector<Webhook> HoldWebhooks(const reload::Registry& registry) {
  std::vector<Webhook> webhooks;
  const Serving serving(registry);
  for (const auto& instance : serving.current) {
    instance->webhooks().SetHeld(true);
    const bool started = instance->status().active && instance->webhooks().accepting();
    for (const plugin::WebhookSpec& spec : instance->manifest().webhooks) {
      // A cache may need the conversion before it can sync.
      const bool ready = started && (spec.is_conversion() || IsSynced(*instance));
      webhooks.push_back({instance->name(), spec, instance->options().dry_run, ready});
    }
  }
  return webhooks;
}

void ReleaseDrained(
    const reload::Registry& registry,
    const std::function<bool(const plugin::WebhookSpec&, const std::string&)>& is_needed) {
  const Serving serving(registry);
  for (const auto& old : serving.draining) {
    const auto holds = [&](const plugin::WebhookSpec& spec) {
      const std::string path = spec.Path(old->name());
      for (const auto& next : serving.current) {
        // A successor whose watch is refused would be waited for in vain.
        if (next->webhooks().Find(path)) return !IsSynced(*next) && !next->cache_health().refused;
      }
      return is_needed(spec, path);
    };
    if (std::ranges::none_of(old->manifest().webhooks, holds)) old->webhooks().SetHeld(false);
  }
}

}  // namespace davit::webhooks

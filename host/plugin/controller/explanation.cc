#include "host/plugin/controller/explanation.h"

#include <algorithm>
#include <set>

namespace davit::plugin {
namespace {

bool Holds(const Watch& watch, std::string_view key) {
  const auto subscription = watch.subscription(cache::SplitKey(key).name_space);
  return subscription && subscription->Get(key, cache::View::kStored);
}

// Whether `key` is what the trigger makes of the key of a cached object.
bool MapsToItself(const Watch& watch, const TriggerSpec& trigger, std::string_view key) {
  return trigger.map == Mapping::kSelf && key.starts_with(trigger.key_prefix) &&
         Holds(watch, key.substr(trigger.key_prefix.size()));
}

}  // namespace

Explanation Explain(const std::string& key, const Controllers& controllers,
                    const WatchTable& watches, const History& history) {
  Explanation explanation;
  for (const auto& controller : controllers) {
    explanation.status =
        std::ranges::max(explanation.status, controller->StatusOf(key), {}, &KeyStatus::state);
  }
  // Read second, so that it has the reconcile that left the key in that state.
  explanation.history = history.Of(key);
  if (explanation.status.state == KeyStatus::State::kIdle && !explanation.history.empty() &&
      explanation.history.front().result == NameOf(Outcome::Kind::kTerminal)) {
    explanation.status.state = KeyStatus::State::kFailed;  // A controller remembers only so many.
  }
  const auto all = watches.all();
  for (const auto& watch : *all) {
    const auto maps = [&](const TriggerSpec& trigger) {
      return MapsToItself(*watch, trigger, key);
    };
    explanation.watches.push_back(
        {watch->spec(), StatusOf(*watch->subscriptions()).synced,
         Holds(*watch, key) || std::ranges::any_of(watch->spec().triggers, maps)});
  }
  return explanation;
}

void EnqueueOnCommand(const std::string& key, const Controllers& controllers,
                      const WatchTable& watches, const History& history) {
  const std::vector<ReconcileRecord> records = history.Of(key);
  const auto all = watches.all();
  bool known = false;
  std::vector<Controller*> others;
  for (size_t i = 0; i < controllers.size(); ++i) {
    Controller& controller = *controllers[i];
    std::set<Mapping> mappings;
    bool takes = std::ranges::count(records, controller.name(), &ReconcileRecord::controller) != 0;
    for (const auto& watch : *all) {
      for (const TriggerSpec& trigger : watch->spec().triggers) {
        if (trigger.controller != i) continue;
        mappings.insert(trigger.map);
        takes = takes || MapsToItself(*watch, trigger, key);
      }
    }
    known = controller.RetryTombstones(key) || takes || known;
    if (mappings == std::set{Mapping::kTombstone}) continue;  // It expects no ordinary key.
    if (takes) controller.Enqueue(key, queue::Priority::kHigh, {}, queue::Reason::kCommand);
    others.push_back(&controller);
  }
  if (known) return;
  for (Controller* const controller : others) {
    controller->Enqueue(key, queue::Priority::kHigh, {}, queue::Reason::kCommand);
  }
}

}  // namespace davit::plugin

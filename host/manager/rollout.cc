#include "host/manager/rollout.h"

#include <utility>

#include "host/plugin/crash_report.h"

namespace davit::manager {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kPollInterval = 2ms;

bool RunsAsWanted(const LoadedPlugin& running, const PluginConfig& config,
                  const plugin::Image& image) {
  return running.image->sha256 == image.sha256 && running.config.options == config.options &&
         running.settings ==
             config.settings->Resolve(base::JsonView::Trusted(running.manifest.config_schema));
}

plugin::Services::Heritage NewHeritage(const std::string& name, const Surroundings& surroundings) {
  auto telemetry = std::make_shared<plugin::Telemetry>(name, surroundings.clock);
  return {telemetry, surroundings.connection.NewApi(telemetry->metrics), surroundings.web};
}

void AwaitStart(const Member& member, bool reload, const base::Clock& clock,
                base::TimePoint deadline) {
  while (!member.instance->first_start() && clock.Now() < deadline) {
    clock.SleepFor(kPollInterval, {});
  }
  const plugin::HookResult result = member.instance->first_start().value_or(
      plugin::HookResult{DAVIT_ERROR, plugin::MessagePayload("its start hook does not return")});
  if (result.status == DAVIT_INVALID || (reload && result.status != DAVIT_OK)) {
    throw Rejected(member.plugin->config, *member.plugin->image, plugin::Rejection::Of(result));
  }
}

}  // namespace

Rollout::Rollout(const HostConfig& config, Roster& roster) : config_(config), roster_(roster) {
  std::map<std::string, Member> running = roster.members();
  for (const PluginConfig& wanted : config.plugins) {
    if (!wanted.enabled) continue;
    const auto old = running.extract(wanted.options.name);
    Plan(wanted, old ? std::optional(old.mapped()) : std::nullopt);
  }
  for (const auto& [name, member] : running) swaps_.push_back({.old = member});
}

Rollout::~Rollout() {
  for (const Swap& swap : swaps_) {
    if (!swap.next || !swap.next->instance) continue;
    swap.next->instance->BeginDrain();
    // Time for its stop hook, before a child of its own is killed.
    for (int i = 0; i < 500 && !swap.next->instance->drained(); ++i) {
      base::SystemClock().SleepFor(kPollInterval, {});
    }
    swap.next->instance->Retire();
    roster_.Remove(swap.next->instance);
  }
}

void Rollout::Plan(PluginConfig config, std::optional<Member> old) {
  const auto image = ReadPlugin(config_, config);
  Member next;
  if (config.options.isolation == plugin::Isolation::kNone &&
      plugin::HasCrashed(config_.state_dir, config.options.name, image->sha256)) {
    config.options.isolation = plugin::Isolation::kProcess;
    next.note = "it runs isolated until its file changes, because it crashed the host";
  }
  if (old && RunsAsWanted(*old->plugin, config, *image)) return;
  next.plugin = std::make_shared<LoadedPlugin>(LoadPlugin(config, image));
  swaps_.push_back({std::move(old), std::move(next)});
}

void Rollout::Start(const Surroundings& surroundings, bool reload) {
  for (Swap& swap : swaps_) {
    if (!swap.next) continue;
    const auto& [config, image, settings, manifest] = *swap.next->plugin;
    swap.next->instance =
        plugin::Instance::Launch({config.options, image, settings, manifest},
                                 swap.old ? swap.old->instance->services().heritage
                                          : NewHeritage(config.options.name, surroundings),
                                 surroundings.clock);
    if (!roster_.Expect(swap.next->instance)) throw std::runtime_error("the host is stopping");
  }
  // At start-up, one slow plugin should not keep the others waiting for long.
  const base::TimePoint deadline = surroundings.clock.Now() + (reload ? 20s : 5s);
  for (const Swap& swap : swaps_) {
    if (swap.next) AwaitStart(*swap.next, reload, surroundings.clock, deadline);
  }
}

void Rollout::Commit(const Surroundings& surroundings) {
  std::vector<Swap> pending = std::exchange(swaps_, {});
  for (Swap& swap : pending) {
    if (!swap.old || !swap.next) continue;
    swap.warm_up =
        std::make_unique<plugin::WarmUp>(swap.next->instance->services(), surroundings.informers);
    swap.deadline = surroundings.clock.Now() + config_.cache_sync_timeout;
  }
  while (true) {
    for (auto swap = pending.begin(); swap != pending.end();) {
      swap = Advance(*swap, surroundings) ? pending.erase(swap) : swap + 1;
    }
    surroundings.informers.Sync();
    if (pending.empty()) return;
    surroundings.clock.SleepFor(kPollInterval, {});
  }
}

bool Rollout::Advance(Swap& swap, const Surroundings& surroundings) {
  plugin::Instance* const old = swap.old ? swap.old->instance.get() : nullptr;
  if (!swap.draining) {
    if (swap.warm_up && !swap.warm_up->done() && surroundings.clock.Now() < swap.deadline)
      return false;
    if (old != nullptr) old->BeginDrain();
    if (swap.next) swap.next->instance->Subscribe(surroundings.informers, old);
    swap.warm_up = nullptr;
    swap.draining = true;
    swap.deadline = surroundings.clock.Now() + config_.shutdown_timeout;
  }
  if (old != nullptr && !old->drained() && surroundings.clock.Now() < swap.deadline) return false;
  Finish(swap, surroundings);
  return true;
}

void Rollout::Finish(const Swap& swap, const Surroundings& surroundings) {
  const auto old = swap.old ? swap.old->instance : nullptr;
  const LoadedPlugin& plugin = *(swap.next ? swap.next : swap.old)->plugin;
  const base::Logger log({{"plugin", plugin.config.options.name}});
  if (old && !old->drained()) {
    log.Warn("it did not drain within shutdownTimeout; its calls are refused from now on");
    old->Revoke();
  }
  if (swap.next) {
    Member next = *swap.next;
    next.sync_deadline = surroundings.clock.Now() + config_.cache_sync_timeout;
    log.Info(old ? "plugin replaced" : "plugin loaded",
             {{"version", plugin.manifest.version}, {"file", plugin.image->path}});
    if (!next.note.empty()) log.Warn(next.note);
    next.instance->Activate(old.get());
    roster_.Seat(next);
  } else {
    log.Info("plugin disabled");
  }
  if (!old) return;
  old->Retire();
  roster_.Remove(old);
}

}  // namespace davit::manager

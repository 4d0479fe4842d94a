#include "host/reload/rollout.h"

#include <utility>

#include "host/base/liveness.h"
#include "host/base/text.h"
#include "host/kube/identity.h"
#include "host/plugin/client/access_review.h"
#include "host/plugin/loader/crash_report.h"

namespace davit::reload {
namespace {

using namespace std::chrono_literals;

bool RunsAsWanted(const LoadedPlugin& running, const config::PluginConfig& config,
                  const plugin::PluginBinary& binary) {
  return running.binary->sha256 == binary.sha256 &&
         (config.sha256.empty() || config.sha256 == binary.sha256) &&
         running.config.options == config.options &&
         running.settings ==
             config.settings->Resolve(json::JsonView::Trusted(running.manifest.config_schema));
}

// A host in a dry run takes no Lease.
bool GainsShards(const Entry& old, const Entry& next) {
  const plugin::Options& options = next.plugin->config.options;
  return old.plugin->config.options.shards == 0 && options.shards > 0 && !options.dry_run;
}

// Of the permissions that only `next` declares, those that the server denies. Those of watches show
// in their caches, and Events are recorded at best effort. Nothing if the server does not say.
std::optional<std::vector<std::string>> DeniedPermissions(const Entry& old, const Entry& next,
                                                          const std::string& host_namespace) {
  const std::string& account = next.plugin->config.options.service_account;
  std::set<plugin::ResourceAttributes> had;
  if (account == old.plugin->config.options.service_account) {
    had = plugin::AccessOf(old.plugin->manifest);
  } else if (!account.empty()) {
    const plugin::ResourceAttributes access = plugin::ImpersonationOf(account, host_namespace);
    const auto allowed = plugin::IsAllowed(*next.instance->api(), access, {.timeout = 5s});
    if (!allowed) return std::nullopt;
    if (!*allowed) return std::vector{"missing permission: " + access.ToString()};
  }
  std::vector<std::pair<std::string, plugin::ResourceAttributes>> needed;  // With their accounts.
  if (GainsShards(old, next)) {
    for (const auto& access : config::ShardAccess(host_namespace)) needed.emplace_back("", access);
  }
  for (const plugin::ResourceAttributes& access :
       plugin::AccessOf(plugin::Manifest{.permissions = next.plugin->manifest.permissions})) {
    // One of many namespaces must not hold back the others.
    const auto is_one_of_many = [&](const plugin::WatchSpec& watch) {
      return watch.namespaces.size() > 1 && watch.InformerOf(access.name_space);
    };
    if (plugin::Allows(had, access) ||
        std::ranges::any_of(next.plugin->manifest.watches, is_one_of_many))
      continue;
    needed.emplace_back(account, access);
  }
  std::vector<std::string> denied;
  for (const auto& [as, access] : needed) {
    const auto api = kube::As({"", host_namespace, as}, next.instance->api());
    const auto allowed = plugin::IsAllowed(*api, access, {.timeout = 5s});
    if (!allowed) return std::nullopt;
    if (!*allowed) denied.push_back("missing permission: " + access.ToString(as));
  }
  return denied;
}

const std::string& NameOf(const Entry& entry) { return entry.plugin->config.options.name; }

}  // namespace

Rollout::Rollout(const config::HostConfig& config, Registry& registry, const PluginLoader& loader,
                 bool skip_invalid)
    : config_(config), registry_(registry), skip_invalid_(skip_invalid) {
  std::map<std::string, Entry> running = registry.entries();
  std::vector<LoadedPlugin> with_webhooks;
  for (const config::PluginConfig& wanted : config.plugins) {
    if (!wanted.enabled) continue;
    const auto found = running.extract(wanted.options.name);
    const auto old = found ? std::optional(found.mapped()) : std::nullopt;
    try {
      const std::optional<Entry> next = Plan(wanted, old, loader);
      const LoadedPlugin& plugin = *(next ? next : old)->plugin;
      if (!plugin.manifest.webhooks.empty()) {
        std::vector<LoadedPlugin> all = with_webhooks;
        all.push_back(plugin);
        CheckWebhooks(config, all);
        with_webhooks = std::move(all);
      }
      if (next) swaps_.push_back({old, next});
    } catch (const base::StatusError& error) {
      Skip(wanted, error);
    }
  }
  for (const auto& [name, entry] : running) swaps_.push_back({.old = entry});
}

Rollout::~Rollout() {
  std::erase_if(swaps_, [](const Swap& swap) { return !swap.next || !swap.next->instance; });
  if (swaps_.empty()) return;
  for (const Swap& swap : swaps_) swap.next->instance->lifecycle().BeginDrain();
  // Time for the stop hooks, before a plugin's own process is killed.
  const base::TimePoint deadline = Now() + 2s;
  for (const Swap& swap : swaps_) {
    const auto& instance = swap.next->instance;
    while (!instance->stopped() && Now() < deadline) WaitUntil(deadline);
    instance->Retire();
    registry_.Remove(instance);
    if (swap.pending) registry_.SetPendingUpgrade(NameOf(*swap.next), std::nullopt);
  }
}

std::optional<Entry> Rollout::Plan(config::PluginConfig config, const std::optional<Entry>& old,
                                   const PluginLoader& loader) const {
  base::MonitoredLoop::Heartbeat(1min);  // For the preflight.
  const auto binary = loader.read(config_, config);
  Entry next;
  if (config.options.isolation == plugin::Isolation::kNone &&
      (config.crashed_sha256 == binary->sha256 ||
       plugin::HasCrashed(config_.state_dir, config.options.name, binary->sha256))) {
    config.options.isolation = plugin::Isolation::kProcess;
    next.note = "it runs isolated until its file changes, because it crashed the host";
  }
  if (old && RunsAsWanted(*old->plugin, config, *binary)) return std::nullopt;
  next.plugin = std::make_shared<LoadedPlugin>(loader.load(config, binary));
  return next;
}

void Rollout::Skip(const config::PluginConfig& config, const base::StatusError& error) {
  const std::string& name = config.options.name;
  const bool pulling = error.kind() == base::ErrorKind::kNotSynced;
  const auto before = skipped_before_.find(name);
  if (!pulling && error.kind() != base::ErrorKind::kNetwork && !skip_invalid_ &&
      before == skipped_before_.end()) {
    throw error;
  }
  skipped_[name] = {config, error.what(), pulling};
  if (pulling || (before != skipped_before_.end() && before->second.cause == error.what())) return;
  observe::Logger().Error("cannot load a plugin; any earlier version keeps running",
                          {{"plugin", name}, {"error", error.what()}});
}

void Rollout::Start(const Dependencies& dependencies, bool reload) {
  dependencies_ = &dependencies;
  for (auto& [name, skipped] : skipped_) {
    const auto before = skipped_before_.find(name);
    skipped.since_start =
        !reload || (before != skipped_before_.end() && before->second.since_start);
  }
  for (Swap& swap : swaps_) {
    if (swap.next) Launch(swap);
  }
  // At start-up, one slow plugin should not keep the others waiting for long.
  const base::TimePoint deadline = Now() + (reload ? 20s : 5s);
  for (auto swap = swaps_.begin(); swap != swaps_.end();) {
    try {
      // A plugin that does not run yet loses nothing by being retried.
      const bool strict = reload && (swap->old || !skipped_before_.contains(NameOf(*swap->next)));
      if (swap->next) AwaitStart(*swap->next, strict, deadline);
      ++swap;
    } catch (const base::StatusError& error) {
      Skip(swap->next->plugin->config, error);
      swap->next->instance->Retire();
      registry_.Remove(swap->next->instance);
      swap = swaps_.erase(swap);
    }
  }
  for (Swap& swap : swaps_) {
    if (!swap.next) continue;
    swap.warm_up =
        std::make_unique<plugin::WarmUp>(NameOf(*swap.next), swap.next->plugin->manifest.watches,
                                         dependencies.informers, dependencies.on_progress);
    swap.deadline = Now() + config_.cache_sync_timeout;
  }
  if (const base::Status started = dependencies.sync_informers(); !started) {
    throw base::StatusError(base::ErrorKind::kFailed,
                            "cannot start a watch: " + started.error().message);
  }
}

void Rollout::Launch(Swap& swap) {
  const auto& [config, binary, settings, manifest] = *swap.next->plugin;
  const auto instance =
      plugin::Instance::Launch({config.options, binary, settings, manifest},
                               swap.old ? swap.old->instance.get() : nullptr, *dependencies_);
  if (!instance) {
    throw base::StatusError(base::ErrorKind::kFailed,
                            "plugin " + config.options.name + ": " + instance.error().message);
  }
  swap.next->instance = *instance;
  if (!registry_.AddPending(*instance))
    throw base::StatusError(base::ErrorKind::kFailed, "the host is stopping");
}

void Rollout::AwaitStart(const Entry& entry, bool reload, base::TimePoint deadline) const {
  if (reload) observe::Logger().Info("starting a new instance", {{"plugin", NameOf(entry)}});
  while (!entry.instance->status().first_start && Now() < deadline) {
    WaitUntil(deadline);
  }
  const plugin::HookResult result = entry.instance->status().first_start.value_or(
      plugin::HookResult{DAVIT_ERROR, plugin::MessagePayload("its start hook does not return")});
  if (result.status == DAVIT_INVALID || (reload && result.status != DAVIT_OK)) {
    throw Rejected(entry.plugin->config, *entry.plugin->binary, plugin::ErrorOf(result));
  }
}

bool Rollout::Commit() {
  while (true) {
    std::optional<base::TimePoint> wait_until;
    for (auto swap = swaps_.begin(); swap != swaps_.end();) {
      const Progress progress = Advance(*swap);
      if (progress == Progress::kWaiting) {
        wait_until = std::min(wait_until.value_or(Now() + 1s), swap->deadline);
      }
      swap = progress == Progress::kDone ? swaps_.erase(swap) : swap + 1;
    }
    registry_.SetSkipped(skipped_);
    static_cast<void>(dependencies_->sync_informers());  // Start has started all that is needed.
    if (!wait_until) return swaps_.empty();
    WaitUntil(*wait_until);
  }
}

Rollout::Progress Rollout::Advance(Swap& swap) {
  plugin::Instance* const old = swap.old ? swap.old->instance.get() : nullptr;
  if (!swap.draining && old != nullptr && swap.next) {
    if (!swap.warm_up->done() && Now() < swap.deadline) return Progress::kWaiting;
    const std::optional<PendingUpgrade> pending = FindBlocker(swap);
    if (std::exchange(swap.pending, pending) != pending) {
      registry_.SetPendingUpgrade(NameOf(*swap.old), pending);
      if (pending) {
        observe::Logger().Warn("upgrade pending; the old version runs until the new one can work",
                               {{"plugin", NameOf(*swap.old)}, {"cause", pending->cause}});
      }
    }
    if (pending) return Progress::kPending;
  }
  if (!std::exchange(swap.draining, true)) {
    if (old != nullptr) old->lifecycle().BeginDrain();
    if (swap.next) swap.next->instance->Subscribe(dependencies_->informers, old);
    swap.warm_up = nullptr;
    swap.deadline = Now() + config_.shutdown_timeout;
  }
  if (old != nullptr && !old->stopped() && Now() >= swap.deadline) {
    observe::Logger().Warn(
        "it did not drain within shutdownTimeout; its calls are refused from now on",
        {{"plugin", old->name()}});
    old->lifecycle().Revoke();
  } else if (old != nullptr && !old->stopped()) {
    // Its webhooks are served until the successor's are, so that one cannot wait for its stop.
    if (swap.next && old->drained() && !std::exchange(swap.replaced, true)) Replace(swap);
    return Progress::kWaiting;
  }
  if (!swap.next) {
    observe::Logger().Info("plugin disabled", {{"plugin", old->name()}});
  } else if (!swap.replaced) {
    Replace(swap);
  }
  if (old != nullptr) {
    old->Retire();
    registry_.Remove(swap.old->instance);
  }
  return Progress::kDone;
}

std::optional<PendingUpgrade> Rollout::FindBlocker(Swap& swap) const {
  // An old instance that is waiting for its own caches does no work, so replace it at once. That
  // does not apply once the upgrade is pending, when its caches may be failing only briefly.
  if (!swap.pending && StatusOf(*swap.old, Now()).state == PluginState::kWaiting)
    return std::nullopt;
  const std::string& version = swap.next->plugin->manifest.version;
  if (const std::vector<std::string> causes = swap.warm_up->causes(); !causes.empty()) {
    return {{version, PendingUpgrade::Reason::kCacheNotSynced, base::Join(causes, "; ")}};
  }
  if (Now() >= swap.next_access_check) {
    swap.denied = DeniedPermissions(*swap.old, *swap.next, dependencies_->host_namespace)
                      .value_or(swap.denied);
    swap.next_access_check = Now() + 5s;
  }
  if (swap.denied.empty()) return std::nullopt;
  return {{version, PendingUpgrade::Reason::kPermissionMissing, base::Join(swap.denied, "; ")}};
}

void Rollout::Replace(const Swap& swap) {
  Entry next = *swap.next;
  next.sync_deadline = Now() + config_.cache_sync_timeout;
  const observe::Logger log({{"plugin", NameOf(next)}});
  log.Info(swap.old ? "plugin replaced" : "plugin loaded",
           {{"version", next.plugin->manifest.version}, {"file", next.plugin->binary->path}});
  if (!next.note.empty()) log.Warn(next.note);
  next.instance->Activate(swap.old ? swap.old->instance.get() : nullptr);
  registry_.Promote(next);
}

}  // namespace davit::reload

#include "host/plugin/instance/instance.h"

#include <fmt/format.h>

#include <system_error>

#include "host/os/thread.h"
#include "host/plugin/context/handover.h"
#include "host/plugin/loader/child_runner.h"
#include "host/plugin/loader/local_runner.h"

namespace davit::plugin {
namespace {

InstanceContext::RetainedState NewRetainedState(const std::string& name,
                                                const InstanceDependencies& dependencies) {
  auto telemetry =
      std::make_shared<Telemetry>(name, dependencies.clock, dependencies.history_bytes);
  return {telemetry,
          dependencies.connection.NewApi(telemetry->metrics),
          dependencies.web,
          {},
          dependencies.host_namespace};
}

}  // namespace

base::Result<std::shared_ptr<Runner>> StartRunner(const PluginBinary& binary,
                                                  const Options& options,
                                                  std::shared_ptr<OperationSink> own_handle,
                                                  std::function<void()> on_exit) {
  if (options.isolation == Isolation::kNone) {
    return LocalRunner::Start(binary, options.name, std::move(own_handle));
  }
  return ChildRunner::Start(binary, options.name, std::move(own_handle), std::move(on_exit));
}

base::Result<std::shared_ptr<Instance>> Instance::Launch(const InstanceSpec& spec,
                                                         const Instance* predecessor,
                                                         const InstanceDependencies& dependencies) {
  std::shared_ptr<Instance> instance(new Instance(spec, predecessor, dependencies));
  const Options& options = spec.options;
  if (predecessor == nullptr) instance->telemetry().log_threshold.Configure(options.log_level);
  const size_t controllers = spec.manifest.controllers.size();
  const size_t tasks = instance->lifecycle_.tasks().size();
  try {
    for (size_t worker = 0; worker < controllers * options.workers; ++worker) {
      os::StartThread("r/" + options.name, [instance, controller = worker % controllers](
                                               const std::stop_token&) {
        instance->lifecycle_.workers().Work(controller);
      }).detach();
    }
    for (size_t task = 0; task < tasks; ++task) {
      os::StartThread("t/" + options.name, [instance, task](const std::stop_token&) {
        instance->lifecycle_.tasks().Work(task);
      }).detach();
    }
    os::StartThread("s/" + options.name, [instance, on_progress = dependencies.on_progress](
                                             const std::stop_token&) {
      instance->Supervise(on_progress);
    }).detach();
  } catch (const std::system_error& error) {
    instance->lifecycle_.BeginDrain();
    return base::Failed(fmt::format("cannot start its {} threads: {}",
                                    controllers * options.workers + tasks + 1, error.what()));
  }
  return instance;
}

Instance::Instance(const InstanceSpec& spec, const Instance* predecessor,
                   const InstanceDependencies& dependencies)
    : context_(std::make_shared<InstanceContext>(
          spec.options, spec.manifest,
          predecessor != nullptr ? predecessor->context_->retained
                                 : NewRetainedState(spec.options.name, dependencies),
          dependencies.clock)),
      lifecycle_(
          context_, spec.settings,
          [start = dependencies.start_runner, binary = spec.binary,
           context = context_](std::shared_ptr<OperationSink> own_handle) {
            return start(*binary, context->options, std::move(own_handle),
                         [context] { context->wakeup.Signal(); });
          },
          dependencies.clock) {}

void Instance::Subscribe(cache::InformerSource& informers, const Instance* predecessor) {
  context_->watches.Subscribe(informers, predecessor != nullptr);
  if (predecessor != nullptr) MuteContinuedWatches(*predecessor->context_, *context_);
}

void Instance::Activate(const Instance* predecessor) {
  if (predecessor != nullptr) HandOver(*predecessor->context_, *context_);
  for (const auto& controller : context_->retained.controllers) controller->EndBackoffs();
  telemetry().log_threshold.Configure(options().log_level);
  lifecycle_.Activate();
}

void Instance::Retire() {
  lifecycle_.Revoke();
  context_->watches.Unsubscribe();
}

void Instance::Tidy() {
  for (const auto& controller : context_->retained.controllers) controller->Tidy();
}

std::uint64_t Instance::restarts() const {
  return static_cast<std::uint64_t>(context_->telemetry.restarts.Value());
}

CacheHealth Instance::cache_health() const {
  CacheHealth health;
  const auto watches = context_->watches.all();
  for (const auto& watch : *watches) {
    const cache::SubscriptionStatus status = StatusOf(*watch->subscriptions());
    if (!status.synced && !watch->spec().optional && watch->spec().name.empty()) {
      health.unsynced.push_back(DescribeUnsynced(watch->spec(), status));
      health.refused = health.refused || status.problem.blocking;
    } else if (!status.problem.message.empty()) {
      const std::string& name = watch->spec().name;
      health.problems.push_back((name.empty() ? "" : "its watch " + name + ": ") +
                                status.problem.message);
    }
  }
  return health;
}

base::ShardBits Instance::ShardsWithDeletes(size_t count, base::TimePoint before) const {
  base::ShardBits shards;
  for (const auto& controller : context_->retained.controllers) {
    shards |= controller->ShardsWithDeletes(count, before);
  }
  return shards;
}

Explanation Instance::Explain(const std::string& key) const {
  return plugin::Explain(key, context_->retained.controllers, context_->watches,
                         telemetry().history);
}

std::vector<ControllerStatus> Instance::controller_statuses() const {
  std::vector<ControllerStatus> statuses;
  statuses.reserve(context_->retained.controllers.size());
  for (const auto& controller : context_->retained.controllers) {
    statuses.push_back(controller->status());
  }
  return statuses;
}

void Instance::CollectMetrics(std::vector<std::shared_ptr<const observe::MetricSet>>& sets) const {
  sets.insert(sets.end(), {context_->telemetry.metrics, context_->own_metrics.set()});
  for (const auto& controller : context_->retained.controllers) {
    controller->Collect(context_->options.workers, sets);
  }
}

void Instance::Supervise(const std::function<void()>& on_progress) {
  for (bool first = true;; first = false) {
    const base::Duration pause = lifecycle_.Step();
    const Lifecycle::Status status = lifecycle_.status();
    if (first || status.drain_requested) on_progress();
    if (status.state == Lifecycle::State::kStopped) return;
    if (pause > base::Duration::zero()) context_->wakeup.Wait(pause);
  }
}

}  // namespace davit::plugin

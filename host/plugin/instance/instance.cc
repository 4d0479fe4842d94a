#include "host/plugin/instance/instance.h"

#include <fmt/format.h>

#include <system_error>

#include "host/os/thread.h"
#include "host/plugin/instance/handover.h"
#include "host/plugin/loader/child_runner.h"
#include "host/plugin/loader/local_runner.h"

namespace davit::plugin {
namespace {

Lifecycle::RunnerFactory RunnerFactoryFor(const InstanceSpec& spec,
                                          std::shared_ptr<InstanceContext> context) {
  return [binary = spec.binary,
          context = std::move(context)](std::shared_ptr<OperationSink> own_handle) {
    const Options& options = context->options;
    if (options.isolation == Isolation::kNone) {
      return LocalRunner::Start(*binary, options.name, std::move(own_handle));
    }
    return ChildRunner::Start(*binary, options.name, std::move(own_handle),
                              [context] { context->wakeup.Signal(); });
  };
}

}  // namespace

base::Result<std::shared_ptr<Instance>> Instance::Launch(
    const InstanceSpec& spec, const InstanceContext::RetainedState& retained,
    const base::Clock& clock, std::function<void()> on_progress) {
  auto instance = std::make_shared<Instance>(spec, retained, clock);
  const Options& options = spec.options;
  const size_t controllers = spec.manifest.controllers.size();
  try {
    for (size_t worker = 0; worker < controllers * options.workers; ++worker) {
      os::StartThread("r/" + options.name, [instance, controller = worker % controllers](
                                               const std::stop_token&) {
        instance->lifecycle_.workers().Work(controller);
      }).detach();
    }
    os::StartThread("s/" + options.name, [instance, on_progress = std::move(on_progress)](
                                             const std::stop_token&) {
      instance->Supervise(on_progress);
    }).detach();
  } catch (const std::system_error& error) {
    instance->lifecycle_.BeginDrain();
    return base::Failed(fmt::format("cannot start its {} threads: {}",
                                    controllers * options.workers + 1, error.what()));
  }
  return instance;
}

Instance::Instance(const InstanceSpec& spec, const InstanceContext::RetainedState& retained,
                   const base::Clock& clock)
    : context_(std::make_shared<InstanceContext>(spec.options, spec.manifest, retained, clock)),
      lifecycle_(context_, spec.settings, RunnerFactoryFor(spec, context_), clock) {}

void Instance::Subscribe(cache::InformerSource& informers, const Instance* predecessor) {
  for (const auto& watch : context_->watches) watch->Subscribe(informers, predecessor != nullptr);
  if (predecessor != nullptr) MuteContinuedWatches(*predecessor->context_, *context_);
}

void Instance::Activate(const Instance* predecessor) {
  if (predecessor != nullptr) HandOver(*predecessor->context_, *context_);
  for (const auto& controller : context_->retained.controllers) controller->EndBackoffs();
  lifecycle_.Activate();
}

void Instance::Retire() {
  lifecycle_.Revoke();
  for (const auto& watch : context_->watches) watch->Unsubscribe();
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

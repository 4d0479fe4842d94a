#include "host/plugin/instance/instance.h"

#include <fmt/format.h>

#include <system_error>

#include "host/os/thread.h"
#include "host/plugin/instance/succession.h"
#include "host/plugin/loader/child_runner.h"
#include "host/plugin/loader/local_runner.h"

namespace davit::plugin {
namespace {

Lifecycle::RunnerFactory RunnerFactoryFor(const Blueprint& blueprint,
                                          std::shared_ptr<Services> services) {
  return [image = blueprint.image,
          services = std::move(services)](std::shared_ptr<OperationSink> own_handle) {
    const Options& options = services->options;
    if (options.isolation == Isolation::kNone) {
      return LocalRunner::Start(*image, options.name, std::move(own_handle));
    }
    return ChildRunner::Start(*image, options.name, std::move(own_handle),
                              [services] { services->wakeup.Signal(); });
  };
}

}  // namespace

base::Result<std::shared_ptr<Instance>> Instance::Launch(const Blueprint& blueprint,
                                                         const Services::Heritage& heritage,
                                                         const base::Clock& clock,
                                                         std::function<void()> on_progress) {
  auto instance = std::make_shared<Instance>(blueprint, heritage, clock);
  const Options& options = blueprint.options;
  const size_t controllers = blueprint.manifest.controllers.size();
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

Instance::Instance(const Blueprint& blueprint, const Services::Heritage& heritage,
                   const base::Clock& clock)
    : services_(std::make_shared<Services>(blueprint.options, blueprint.manifest, heritage, clock)),
      lifecycle_(services_, blueprint.settings, RunnerFactoryFor(blueprint, services_), clock) {}

void Instance::Subscribe(cache::InformerSource& informers, const Instance* predecessor) {
  for (const auto& watch : services_->watches) watch->Subscribe(informers, predecessor != nullptr);
  if (predecessor != nullptr) MuteContinuedWatches(*predecessor->services_, *services_);
}

void Instance::Activate(const Instance* predecessor) {
  if (predecessor != nullptr) HandOver(*predecessor->services_, *services_);
  for (const auto& controller : services_->heritage.controllers) controller->EndRests();
  lifecycle_.Activate();
}

void Instance::Retire() {
  lifecycle_.Revoke();
  for (const auto& watch : services_->watches) watch->Unsubscribe();
}

void Instance::Supervise(const std::function<void()>& on_progress) {
  for (bool first = true;; first = false) {
    const base::Duration pause = lifecycle_.Step();
    const Lifecycle::Status status = lifecycle_.status();
    if (first || status.drain_requested) on_progress();
    if (status.state == Lifecycle::State::kStopped) return;
    if (pause > base::Duration::zero()) services_->wakeup.Wait(pause);
  }
}

}  // namespace davit::plugin

#include "host/plugin/context/instance_context.h"

#include <algorithm>
#include <utility>

#include "host/kube/identity.h"

namespace davit::plugin {
namespace {

InstanceContext::RetainedState Inherit(InstanceContext::RetainedState retained,
                                       const Manifest& manifest, const base::Clock& clock) {
  const auto earlier = std::exchange(retained.controllers, {});
  for (const ControllerSpec& spec : manifest.controllers) {
    const auto same = std::ranges::find(earlier, spec.name, &Controller::name);
    retained.controllers.push_back(
        same != earlier.end() ? *same
                              : std::make_shared<Controller>(spec.name, retained.telemetry, clock));
  }
  return retained;
}

}  // namespace

InstanceContext::InstanceContext(Options plugin_options, Manifest plugin_manifest,
                                 const RetainedState& inherited, const base::Clock& time)
    : options(std::move(plugin_options)),
      manifest(std::move(plugin_manifest)),
      clock(time),
      retained(Inherit(inherited, manifest, clock)),
      telemetry(*retained.telemetry),
      notifications(clock),
      watches(manifest.watches, {retained.controllers, notifications, wakeup, telemetry}),
      own_metrics(options.name, manifest.metrics),
      own_api(
          kube::As({options.name, retained.host_namespace, options.service_account}, retained.api)),
      gate(options, manifest, own_api, retained.web, telemetry, clock),
      api(gate, watches, telemetry, options, manifest.abi_level),
      events(gate, telemetry, clock) {}

}  // namespace davit::plugin

#include "host/plugin/instance/instance_context.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/cache_operations.h"
#include "host/plugin/client/http_operation.h"

namespace davit::plugin {
namespace {

InstanceContext::RetainedState Inherit(InstanceContext::RetainedState retained,
                                       const Manifest& manifest, const base::Clock& clock) {
  const auto earlier = std::exchange(retained.controllers, {});
  for (const ControllerSpec& spec : manifest.controllers) {
    const auto same = std::find_if(earlier.begin(), earlier.end(),
                                   [&](const auto& one) { return one->name() == spec.name; });
    retained.controllers.push_back(
        same != earlier.end() ? *same
                              : std::make_shared<Controller>(spec.name, retained.telemetry, clock));
  }
  return retained;
}

void Enqueue(const InstanceContext& context, const CallContext& caller, const Payload& request) {
  const auto& controllers = context.retained.controllers;
  Controller& controller = *controllers[request.Position("controller", controllers.size())];
  const std::string key = request.RequiredText("key");
  if (key.size() > Controller::kMaxKeyBytes || key.find('\0') != std::string::npos) {
    request.Fail("key",
                 fmt::format("may have at most {} bytes, and no NUL", Controller::kMaxKeyBytes));
  }
  const base::Duration delay = request.Milliseconds("afterMs").value_or(base::Duration());
  const cache::Change* const change = caller.change;
  const bool routine = change != nullptr && change->IsRoutine();
  const bool queued =
      change != nullptr && !routine && delay == base::Duration()
          ? controller.EnqueueForChange(key, change->object->version())
          : controller.Enqueue(key, routine ? queue::Priority::kLow : queue::Priority::kHigh,
                               delay);
  if (!queued) throw base::StatusError(base::ErrorKind::kTooLarge, "the queue is full");
}

davit_status Dispatch(InstanceContext& context, CallContext& caller, std::uint32_t operation,
                      std::string_view bytes, std::string& reply) {
  if (operation < DAVIT_OP_CHECK_CANCELLED || operation > DAVIT_OP_HTTP) {
    throw base::StatusError(base::ErrorKind::kUnsupported,
                            fmt::format("this host has no operation {}", operation));
  }
  if (operation != DAVIT_OP_LOG && operation != DAVIT_OP_METRIC &&
      context.gate.IsCancelled(caller)) {
    throw base::StatusError(base::ErrorKind::kCancelled,
                            "cancelled: the time is up, the Lease is lost or the plugin stops");
  }
  const Payload request = Payload::Parse(bytes);
  switch (operation) {
    case DAVIT_OP_CHECK_CANCELLED:
      break;
    case DAVIT_OP_LOG: {
      LogEntry entry = LogEntry::Read(request);
      context.telemetry.own_log.Write(entry.level, entry.message,
                                      caller.Fields(std::move(entry.fields)));
      break;
    }
    case DAVIT_OP_METRIC:
      context.own_metrics.Invoke(request);
      break;
    case DAVIT_OP_ENQUEUE:
      Enqueue(context, caller, request);
      break;
    case DAVIT_OP_CACHE_GET:
    case DAVIT_OP_CACHE_LIST:
    case DAVIT_OP_CACHE_LOOKUP:
    case DAVIT_OP_CACHE_COUNT:
      return ReadCache(*context.watches[request.Position("watch", context.watches.size())], caller,
                       operation, request, reply);
    case DAVIT_OP_EVENT:
      context.events.Invoke(caller, request);
      break;
    case DAVIT_OP_HTTP:
      reply = SendHttp(context.gate, caller, request);
      break;
    default:
      return context.api.Invoke(caller, operation, request, reply);
  }
  return DAVIT_OK;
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
      own_metrics(options.name, manifest.metrics),
      gate(options, manifest, retained.api, retained.web, telemetry, clock),
      api(gate, watches, telemetry, clock),
      events(gate, telemetry, clock) {
  for (const WatchSpec& spec : manifest.watches) {
    watches.push_back(std::make_unique<Watch>(
        watches.size(), spec,
        Watch::Outlets{retained.controllers, notifications, wakeup, telemetry}));
  }
}

davit_status InstanceContext::Invoke(CallContext& caller, std::uint32_t operation,
                                     std::string_view request, std::string& reply) {
  try {
    return Dispatch(*this, caller, operation, request, reply);
  } catch (const base::StatusError& error) {
    if (StatusOf(error.kind()) == DAVIT_UNDECLARED) {
      telemetry.refused_undeclared.Increment();
      telemetry.log.Write(observe::LogLevel::kWarn, "refused a call",
                          caller.Fields({{"error", error.what()}}));
    }
    reply = MessagePayload(error.what());
    return StatusOf(error.kind());
  } catch (const std::exception& error) {
    reply = MessagePayload(error.what());
    return DAVIT_ERROR;
  }
}

}  // namespace davit::plugin

// The operations of abi.h, except ANSWER and RELEASE, which LocalRunner carries out itself.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/cache_operations.h"
#include "host/plugin/client/http_operation.h"
#include "host/plugin/instance/instance_context.h"

namespace davit::plugin {
namespace {

struct Invocation {
  InstanceContext& context;
  CallContext& caller;
  const Payload request;
  const bool writes;
  std::string& reply;
};

davit_status Log(const Invocation& call) {
  LogEntry entry = LogEntry::Read(call.request);
  call.context.telemetry.own_log.Write(entry.level, entry.message,
                                       call.caller.Fields(std::move(entry.fields)));
  return DAVIT_OK;
}

davit_status Metric(const Invocation& call) {
  call.context.own_metrics.Invoke(call.request);
  return DAVIT_OK;
}

davit_status Enqueue(const Invocation& call) {
  const Payload& request = call.request;
  const auto& controllers = call.context.retained.controllers;
  Controller& controller = *controllers[request.Position("controller", controllers.size())];
  const std::string key = request.RequiredText("key");
  if (key.size() > Controller::kMaxKeyBytes || key.find('\0') != std::string::npos) {
    request.Fail("key",
                 fmt::format("may have at most {} bytes, and no NUL", Controller::kMaxKeyBytes));
  }
  const base::Duration delay = request.Milliseconds("afterMs").value_or(base::Duration());
  const cache::Change* const change = call.caller.change;
  const bool routine = change != nullptr && change->IsRoutine();
  const bool queued =
      change != nullptr && !routine && delay == base::Duration()
          ? controller.EnqueueForChange(key, change->object->version())
          : controller.Enqueue(key, routine ? queue::Priority::kLow : queue::Priority::kHigh,
                               delay);
  if (!queued) throw base::StatusError(base::ErrorKind::kTooLarge, "the queue is full");
  return DAVIT_OK;
}

template <auto Read>
davit_status ReadCache(const Invocation& call) {
  const auto& watches = call.context.watches;
  // A handler's changes come from the store, so its reads leave out the plugin's own writes.
  const bool in_handler = call.caller.hook == DAVIT_HOOK_CHANGE;
  call.reply = Read(*watches[call.request.Position("watch", watches.size())],
                    in_handler ? cache::View::kStored : cache::View::kOwnWrites, call.request);
  return call.reply.empty() ? DAVIT_NOT_FOUND : DAVIT_OK;
}

template <Verb kVerb>
davit_status CallApi(const Invocation& call) {
  return call.context.api.Invoke(call.caller, kVerb, call.writes, call.request, call.reply);
}

davit_status RecordEvent(const Invocation& call) {
  call.context.events.Invoke(call.caller, call.request);
  return DAVIT_OK;
}

davit_status Http(const Invocation& call) {
  call.reply = SendHttp(call.context.gate, call.caller, call.request);
  return DAVIT_OK;
}

struct Operation {
  std::uint32_t number;
  std::uint32_t abi_level;
  davit_status (*handler)(const Invocation&);
  bool writes = false;  // For HTTP, the method decides.
  bool runs_when_cancelled = false;
};

constexpr auto kOperations = std::to_array<Operation>({
    {DAVIT_OP_CHECK_CANCELLED, 1, [](const Invocation&) { return DAVIT_OK; }},
    {.number = DAVIT_OP_LOG, .abi_level = 1, .handler = Log, .runs_when_cancelled = true},
    {.number = DAVIT_OP_METRIC, .abi_level = 1, .handler = Metric, .runs_when_cancelled = true},
    {DAVIT_OP_ENQUEUE, 1, Enqueue},
    {DAVIT_OP_CACHE_GET, 1, ReadCache<CacheGet>},
    {DAVIT_OP_CACHE_LIST, 1, ReadCache<CacheList>},
    {DAVIT_OP_CACHE_LOOKUP, 1, ReadCache<CacheLookup>},
    {DAVIT_OP_CACHE_COUNT, 1, ReadCache<CacheCount>},
    {DAVIT_OP_GET, 1, CallApi<Verb::kGet>},
    {DAVIT_OP_LIST, 1, CallApi<Verb::kList>},
    {DAVIT_OP_CREATE, 1, CallApi<Verb::kCreate>, /*writes=*/true},
    {DAVIT_OP_UPDATE, 1, CallApi<Verb::kUpdate>, /*writes=*/true},
    {DAVIT_OP_PATCH, 1, CallApi<Verb::kPatch>, /*writes=*/true},
    {DAVIT_OP_APPLY, 1, CallApi<Verb::kApply>, /*writes=*/true},
    {DAVIT_OP_DELETE, 1, CallApi<Verb::kDelete>, /*writes=*/true},
    {DAVIT_OP_EVENT, 1, RecordEvent, /*writes=*/true},
    {DAVIT_OP_HTTP, 1, Http},
});

davit_status Dispatch(InstanceContext& context, CallContext& caller, std::uint32_t number,
                      std::string_view request, std::string& reply) {
  const auto* const operation = std::ranges::find(kOperations, number, &Operation::number);
  if (operation == kOperations.end() || operation->abi_level > DAVIT_ABI_LEVEL) {
    throw base::StatusError(base::ErrorKind::kUnsupported,
                            fmt::format("this host has no operation {}", number));
  }
  if (!operation->runs_when_cancelled && context.gate.IsCancelled(caller)) {
    throw base::StatusError(base::ErrorKind::kCancelled,
                            "cancelled: the time is up, the Lease is lost or the plugin stops");
  }
  return operation->handler({context, caller, Payload::Parse(request), operation->writes, reply});
}

}  // namespace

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

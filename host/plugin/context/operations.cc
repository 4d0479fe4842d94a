// The operations of abi.h, except ANSWER and RELEASE, which LocalRunner carries out itself.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/json/json_writer.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/cache_operations.h"
#include "host/plugin/client/http_operation.h"
#include "host/plugin/context/instance_context.h"
#include "host/plugin/manifest/manifest_members.h"

namespace davit::plugin {
namespace {

struct Invocation {
  InstanceContext& context;
  CallContext& caller;
  const std::string_view text;
  const Payload request;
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
  const SeenChange* const seen = call.caller.change;
  const bool routine = seen != nullptr && seen->change.IsRoutine();
  const bool queued =
      seen != nullptr && delay == base::Duration()
          ? controller.EnqueueForChange(key, *seen)
          : controller.Enqueue(key, routine ? queue::Priority::kLow : queue::Priority::kHigh,
                               delay);
  if (!queued) throw base::StatusError(base::ErrorKind::kTooLarge, "the queue is full");
  return DAVIT_OK;
}

std::shared_ptr<Watch> WatchOf(const Invocation& call) {
  const auto id = call.request.Count("watch");
  if (!id) call.request.Fail("watch", "is required");
  if (auto watch = call.context.watches.Find(*id)) return watch;
  throw base::StatusError(
      base::ErrorKind::kUndeclared,
      fmt::format(
          "watch is {}, but the manifest declares only {}, and no added watch has that number now",
          *id, call.context.watches.declared().size()));
}

template <auto Read>
davit_status ReadCache(const Invocation& call) {
  // A handler's changes come from the store, so its reads leave out the plugin's own writes.
  const bool in_handler = call.caller.hook == DAVIT_HOOK_CHANGE;
  const auto watch = WatchOf(call);
  while (true) {
    try {
      call.reply =
          Read(*watch, in_handler ? cache::View::kStored : cache::View::kOwnWrites, call.request);
      return call.reply.empty() ? DAVIT_NOT_FOUND : DAVIT_OK;
    } catch (const base::StatusError& error) {
      const bool worth_waiting = call.caller.awaits_caches &&
                                 error.kind() == base::ErrorKind::kNotSynced &&
                                 !StatusOf(*watch->subscriptions()).problem.blocking;
      constexpr std::chrono::milliseconds kPause(10);
      if (!worth_waiting || !call.context.clock.SleepFor(kPause, call.caller.cancel)) throw;
    }
  }
}

template <Verb kVerb>
davit_status CallApi(const Invocation& call) {
  return call.context.api.Invoke(call.caller, kVerb, call.request, call.reply);
}

davit_status RecordEvent(const Invocation& call) {
  call.context.events.Invoke(call.caller, call.request);
  return DAVIT_OK;
}

davit_status Http(const Invocation& call) {
  call.reply = SendHttp(call.context.gate, call.caller, call.request);
  return DAVIT_OK;
}

davit_status AddWatch(const Invocation& call) {
  InstanceContext& context = call.context;
  if (context.manifest.abi_level < 2) {
    throw base::StatusError(
        base::ErrorKind::kUndeclared,
        "to add a watch, the manifest needs abiLevel 2 and the permissions list and watch");
  }
  CheckAddedWatchMembers(call.request);
  std::vector<std::string> warnings;
  WatchSpec spec = ReadWatch(call.request, context.manifest.controllers.size(), 2, warnings);
  spec.name = call.request.RequiredText("name");
  if (spec.name.size() > Controller::kMaxKeyBytes || spec.name.find('\0') != std::string::npos) {
    call.request.Fail("name", fmt::format("of a watch may have at most {} bytes, and no NUL",
                                          Controller::kMaxKeyBytes));
  }
  for (const ResourceAttributes& access : AccessOf(spec)) context.gate.RequireDeclared(access);
  for (const std::string& warning : warnings) {
    context.telemetry.log.Write(observe::LogLevel::kWarn, warning, {{"watch", spec.name}});
  }
  const size_t id = context.watches.Add(std::move(spec), call.text);
  call.reply = json::JsonWriter().BeginObject().Member("watch", id).EndObject().Take();
  return DAVIT_OK;
}

davit_status RemoveWatch(const Invocation& call) {
  return call.context.watches.Remove(call.request.RequiredText("name")) ? DAVIT_OK
                                                                        : DAVIT_NOT_FOUND;
}

davit_status Discover(const Invocation& call) {
  return call.context.api.Discover(call.caller, call.request, call.reply);
}

davit_status Now(const Invocation& call) {
  const auto now = std::chrono::floor<std::chrono::microseconds>(call.context.clock.WallNow());
  call.reply = fmt::format(R"({{"unixMicros":{}}})", now.time_since_epoch().count());
  return DAVIT_OK;
}

davit_status Sleep(const Invocation& call) {
  const auto duration = call.request.Milliseconds("ms");
  if (!duration) call.request.Fail("ms", "is required");
  if (call.context.clock.SleepFor(*duration, call.caller.cancel)) return DAVIT_OK;
  throw base::StatusError(base::ErrorKind::kCancelled, "cancelled while sleeping");
}

// The gate decides which of them write: for HTTP, that depends on the method.
struct Operation {
  std::uint32_t number;
  davit_status (*handler)(const Invocation&);
  bool runs_when_cancelled = false;
};

constexpr auto kOperations = std::to_array<Operation>({
    {DAVIT_OP_CHECK_CANCELLED, [](const Invocation&) { return DAVIT_OK; }},
    {DAVIT_OP_LOG, Log, /*runs_when_cancelled=*/true},
    {DAVIT_OP_METRIC, Metric, /*runs_when_cancelled=*/true},
    {DAVIT_OP_ENQUEUE, Enqueue},
    {DAVIT_OP_CACHE_GET, ReadCache<CacheGet>},
    {DAVIT_OP_CACHE_LIST, ReadCache<CacheList>},
    {DAVIT_OP_CACHE_LOOKUP, ReadCache<CacheLookup>},
    {DAVIT_OP_CACHE_COUNT, ReadCache<CacheCount>},
    {DAVIT_OP_GET, CallApi<Verb::kGet>},
    {DAVIT_OP_LIST, CallApi<Verb::kList>},
    {DAVIT_OP_CREATE, CallApi<Verb::kCreate>},
    {DAVIT_OP_UPDATE, CallApi<Verb::kUpdate>},
    {DAVIT_OP_PATCH, CallApi<Verb::kPatch>},
    {DAVIT_OP_APPLY, CallApi<Verb::kApply>},
    {DAVIT_OP_DELETE, CallApi<Verb::kDelete>},
    {DAVIT_OP_EVENT, RecordEvent},
    {DAVIT_OP_HTTP, Http},
    // Level 2.
    {DAVIT_OP_ADD_WATCH, AddWatch},
    {DAVIT_OP_REMOVE_WATCH, RemoveWatch},
    {DAVIT_OP_WATCH_STATUS, ReadCache<WatchStatus>},
    {DAVIT_OP_DISCOVER, Discover},
    {DAVIT_OP_DELETE_COLLECTION, CallApi<Verb::kDeleteCollection>},
    {DAVIT_OP_NOW, Now, /*runs_when_cancelled=*/true},
    {DAVIT_OP_SLEEP, Sleep},
});

davit_status Dispatch(InstanceContext& context, CallContext& caller, std::uint32_t number,
                      std::string_view request, std::string& reply) {
  const auto* const operation = std::ranges::find(kOperations, number, &Operation::number);
  if (operation == kOperations.end()) {
    throw base::StatusError(base::ErrorKind::kUnsupported,
                            fmt::format("this host has no operation {}", number));
  }
  if (!operation->runs_when_cancelled && context.gate.IsCancelled(caller)) {
    throw base::StatusError(base::ErrorKind::kCancelled,
                            "cancelled: the time is up, the Lease is lost or the plugin stops");
  }
  return operation->handler({context, caller, request, Payload::Parse(request), reply});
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

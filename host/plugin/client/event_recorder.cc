#include "host/plugin/client/event_recorder.h"

#include <fmt/core.h>

#include "davit/times.h"
#include "host/json/json_writer.h"
#include "host/kube/api_error.h"
#include "host/os/thread.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/client/write_report.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxPending = 1000;
constexpr size_t kMaxMessageBytes = 4096;
constexpr int kMaxTries = 12;  // As in client-go.
constexpr base::Duration kFirstBackoff = std::chrono::seconds(1);
constexpr base::Duration kLongestBackoff = std::chrono::seconds(15);

std::string NamespaceOf(const Event& event) {
  return event.name_space.empty() ? "default" : event.name_space;
}

std::string TargetOf(const Event& event, std::string_view name, const std::string& plugin) {
  return kube::Target({"", "v1", "events"}, NamespaceOf(event), name)
      .Query("fieldManager", "davit/" + plugin)
      .str();
}

Event ReadEvent(const Payload& request) {
  const Payload object = request.Object("object");
  return {object.RequiredText("apiVersion"),
          object.RequiredText("kind"),
          object.Segment("namespace"),
          object.RequiredSegment("name"),
          object.Text("uid"),
          request.Choice<const char*>("type", {{"Normal", "Normal"}, {"Warning", "Warning"}}),
          request.RequiredText("reason"),
          request.Text("message").substr(0, kMaxMessageBytes)};
}

std::string NewName(const Event& event, std::chrono::system_clock::time_point now) {
  constexpr size_t kMaxPrefixBytes = 236;
  std::string name = event.name.substr(0, kMaxPrefixBytes);
  name.erase(name.find_last_not_of(".-") + 1);
  return fmt::format("{}.{:x}", name, now.time_since_epoch().count());
}

json::JsonWriter& AddCount(json::JsonWriter& json, const Event& event, const EventSeries& series,
                           std::chrono::system_clock::time_point time) {
  return json.Member("message", event.message)
      .Member("count", series.count)
      .Member("lastTimestamp", FormatTime(std::chrono::floor<Time::duration>(time)));
}

}  // namespace

void EventRecorder::Invoke(const CallContext& caller, const Payload& request) {
  Event event = ReadEvent(request);
  for (const char* verb : {"create", "patch"}) {
    gate_.RequireDeclared({.name_space = NamespaceOf(event), .resource = "events", .verb = verb});
  }
  gate_.RequireLeader(caller);
  WriteReport report(telemetry_, caller, "event",
                     event.kind + " " + cache::MakeKey(event.name_space, event.name));
  if (gate_.dry_run()) {
    report.write.dry_run = "not sent";
    telemetry_.log.Write(observe::LogLevel::kInfo, "dry run: Event",
                         caller.Fields({{"object", cache::MakeKey(event.name_space, event.name)},
                                        {"type", event.type},
                                        {"reason", event.reason},
                                        {"message", event.message}}));
    return;
  }
  const base::MutexLock lock(mutex_);
  if (pending_.size() >= kMaxPending) {
    telemetry_.dropped_events.Increment();
    return;
  }
  if (!thread_.joinable()) {
    thread_ = os::StartThread("events", [this](const std::stop_token& stop) { Run(stop); });
  }
  pending_.push_back({std::move(event), caller.leader->shared_from_this(), clock_.WallNow()});
  ++recorded_;
  changed_.notify_all();
}

void EventRecorder::Flush(base::Duration longest) {
  base::MutexLock lock(mutex_);
  const std::uint64_t so_far = recorded_;
  changed_.wait_for(lock, longest, [&]() REQUIRES(mutex_) { return finished_ >= so_far; });
}

void EventRecorder::Run(const std::stop_token& stop) {
  telemetry_.usage->AddThisThread();
  base::MutexLock lock(mutex_);
  while (changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !pending_.empty(); }) &&
         !stop.stop_requested()) {
    Pending next = std::move(pending_.front());
    pending_.pop_front();
    lock.unlock();
    try {
      Send(next, stop);
    } catch (const base::StatusError& error) {
      telemetry_.dropped_events.Increment();
      telemetry_.log.Write(observe::LogLevel::kWarn, "could not record an Event",
                           {{"reason", next.event.reason}, {"error", error.what()}});
    }
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}

void EventRecorder::Send(Pending& pending, const std::stop_token& stop) {
  EventSeries* const series = correlator_.Observe(pending.event);
  if (series == nullptr) {
    telemetry_.dropped_events.Increment();
    return;
  }
  std::stop_source ended;
  const StopRelay on_stop(stop, ended);
  const StopRelay on_leadership_end(pending.leader->ended(), ended);
  base::Duration backoff = kFirstBackoff;
  for (int tries = 1;; ++tries) {
    try {
      Write(pending, *series, stop);
      return;
    } catch (const base::StatusError& error) {
      if (StatusOf(error.kind()) != DAVIT_UNAVAILABLE || tries == kMaxTries ||
          !clock_.SleepFor(base::RandomBetween(backoff / 2, backoff), ended.get_token())) {
        throw;
      }
    }
    backoff = std::min(2 * backoff, kLongestBackoff);
  }
}

// A series keeps its name and sends its total count, so retrying a write is idempotent.
void EventRecorder::Write(const Pending& pending, EventSeries& series,
                          const std::stop_token& stop) {
  const Event& event = pending.event;
  const CallContext caller{.leader = pending.leader.get(), .cancel = stop};
  net::Response response{.status = 404};
  if (series.name.empty()) {
    series.name = NewName(event, clock_.WallNow());
    series.first_time = FormatTime(std::chrono::floor<Time::duration>(pending.time));
  } else {
    json::JsonWriter patch;
    AddCount(patch.BeginObject(), event, series, pending.time).EndObject();
    response = gate_.CallApi(caller, {"PATCH",
                                      TargetOf(event, series.name, telemetry_.name),
                                      {{"Content-Type", "application/merge-patch+json"}},
                                      patch.Take()});
  }
  if (response.status == 404) response = gate_.CallApi(caller, CreateRequest(pending, series));
  if (response.ok()) return;
  // A 409 means that an earlier attempt created the Event after all. The retry patches it.
  const bool transient = response.status == 409 || response.status == 429 || response.status >= 500;
  throw base::StatusError(transient ? base::ErrorKind::kNetwork : base::ErrorKind::kInvalid,
                          kube::ErrorFromResponse(response).message);
}

net::Request EventRecorder::CreateRequest(const Pending& pending, const EventSeries& series) const {
  const Event& event = pending.event;
  json::JsonWriter json;
  json.BeginObject().Member("apiVersion", "v1").Member("kind", "Event");
  json.Key("metadata").BeginObject().Member("name", series.name).EndObject();
  json.Key("involvedObject").BeginObject().Member("apiVersion", event.api_version);
  json.Member("kind", event.kind).Member("namespace", event.name_space);
  json.Member("name", event.name).Member("uid", event.uid).EndObject();
  json.Key("source").BeginObject().Member("component", telemetry_.name).EndObject();
  json.Member("type", event.type).Member("reason", event.reason);
  AddCount(json.Member("firstTimestamp", series.first_time), event, series, pending.time)
      .EndObject();
  return {"POST",
          TargetOf(event, "", telemetry_.name),
          {{"Content-Type", "application/json"}},
          json.Take()};
}

}  // namespace davit::plugin

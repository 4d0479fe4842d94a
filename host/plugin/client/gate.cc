#include "host/plugin/client/gate.h"

#include <cmath>

#include "host/kube/api_error.h"
#include "host/net/url.h"
#include "host/plugin/client/write_report.h"

namespace davit::plugin {
namespace {

bool IsWrite(const net::Request& request) {
  return request.method != "GET" && request.method != "HEAD";
}

}  // namespace

observe::LogFields CallContext::Fields(observe::LogFields more) const {
  observe::LogFields fields;
  if (!controller.empty()) fields.emplace_back("controller", controller);
  if (!key.empty()) fields.emplace_back("key", key);
  if (!task.empty()) fields.emplace_back("task", task);
  if (!webhook.empty()) fields.emplace_back("webhook", webhook);
  for (observe::LogField& field : more) {
    if (field.name == "key" && !key.empty()) field.name = "field.key";
    fields.push_back(std::move(field));
  }
  return fields;
}

Gate::Gate(const Options& options, const Manifest& manifest, std::shared_ptr<kube::Api> api,
           std::shared_ptr<net::WebClient> web, Telemetry& telemetry, const base::Clock& clock)
    : dry_run_(options.dry_run),
      http_declared_(manifest.http),
      granted_(AccessOf(manifest)),
      api_(std::move(api)),
      web_(std::move(web)),
      telemetry_(telemetry),
      clock_(clock) {
  if (const auto [qps, burst] = options.client; qps > 0) {
    limit_.emplace(clock, qps, burst > 0 ? burst : std::ceil(qps));
  }
}

bool Gate::IsCancelled(const CallContext& caller) const {
  return caller.cancel.stop_requested() || clock_.Now() >= caller.deadline;
}

void Gate::RequireDeclared(const ResourceAttributes& needed) const {
  if (IsDeclared(needed)) return;
  throw base::StatusError(
      base::ErrorKind::kUndeclared,
      "the plugin's manifest does not declare the permission: " + needed.ToString());
}

void Gate::RequireLeader(const CallContext& caller) const {
  if (caller.leader != nullptr && caller.leader->MayWrite()) return;
  telemetry_.refused_not_leader.Increment();
  if (caller.hook == DAVIT_HOOK_WEBHOOK) {
    throw base::StatusError(base::ErrorKind::kNotLeader, "not sent: a webhook may not write");
  }
  if (caller.leader == nullptr &&
      (caller.hook == DAVIT_HOOK_TASK || caller.hook == DAVIT_HOOK_READY)) {
    throw base::StatusError(
        base::ErrorKind::kNotLeader,
        "not sent: a readiness check or a task for every replica may not write");
  }
  throw base::StatusError(
      base::ErrorKind::kNotLeader,
      "not sent: only a leader writes, and never in a change handler, start or stop");
}

net::Response Gate::CallApi(const CallContext& caller, const net::Request& request) {
  const bool writes = IsWrite(request);
  if (writes) RequireLeader(caller);
  if (limit_ && !clock_.SleepFor(limit_->Reserve(), caller.cancel)) {
    throw base::StatusError(base::ErrorKind::kCancelled, "cancelled while waiting for client.qps");
  }
  return SendGuarded(caller, writes, kube::kLongestServerWait,
                     [&](const net::CallOptions& options) { return api_->Send(request, options); });
}

net::Response Gate::CallWeb(const CallContext& caller, const std::string& url, net::Request request,
                            base::Duration timeout, const net::TlsSettings& tls) {
  if (!http_declared_) {
    throw base::StatusError(base::ErrorKind::kUndeclared,
                            "the plugin's manifest does not declare the permission: http");
  }
  const bool writes = IsWrite(request);
  if (writes) RequireLeader(caller);
  const Send send = [&](const net::CallOptions& options) {
    return web_->Send(url, std::move(request), options, tls);
  };
  if (!writes) return SendGuarded(caller, writes, timeout, send);

  // Show only host and port: the rest may be a secret, such as the path of a chat webhook.
  const auto parsed = net::Url::Parse(url);
  WriteReport report(telemetry_, caller, request.method,
                     parsed ? parsed->Authority() : parsed.error().message);
  if (dry_run_) {
    report.write.dry_run = "not sent";
    telemetry_.log.Write(observe::LogLevel::kInfo, "dry run: outbound HTTP is not sent",
                         caller.Fields({{"method", request.method}, {"url", report.write.target}}));
    throw base::StatusError(base::ErrorKind::kDryRun, "dry run");
  }
  net::Response response = SendGuarded(caller, writes, timeout, send);
  report.write.code = response.status;
  return response;
}

net::Response Gate::SendGuarded(const CallContext& caller, bool writes, base::Duration timeout,
                                const Send& send) {
  // A hook's token already stops when leadership ends. That of the instance's own handle does not.
  const std::stop_source cancel;
  const StopRelay from_caller(caller.cancel, cancel);
  std::optional<StopRelay> from_leader;
  if (writes && caller.hook == 0) from_leader.emplace(caller.leader->ended(), cancel);
  // The watchdog enforces the caller's deadline. As a timeout it would look like a dead connection.
  net::CallOptions options{.timeout = timeout, .cancel = cancel.get_token(), .may_send = [&] {
                             return !IsCancelled(caller) && (!writes || caller.leader->MayWrite());
                           }};
  net::SocketQuota::Permit socket = sockets_.TryAcquire();
  if (!socket) {
    const net::Call wait(options);
    auto granted = sockets_.Acquire(wait);
    if (!granted) throw base::StatusError(granted.error());
    socket = std::move(*granted);
    options.timeout = wait.Remaining();
  }
  auto response = send(options);
  if (response) return std::move(*response);
  if (writes && response.error().kind == base::ErrorKind::kWithheld) RequireLeader(caller);
  throw base::StatusError(response.error());
}

}  // namespace davit::plugin

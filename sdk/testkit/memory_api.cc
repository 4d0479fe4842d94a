#include "sdk/testkit/memory_api.h"

#include <optional>
#include <string>
#include <utility>

namespace davit::testing {
namespace {

net::Response Failure(int code, const std::string& reason, const std::string& message,
                      const std::vector<StatusCause>& causes = {}) {
  Json status = {{"kind", "Status"}, {"code", code}, {"reason", reason}, {"message", message}};
  for (const StatusCause& cause : causes) {
    status.Edit("details").Edit("causes").Append(
        {{"reason", cause.reason}, {"message", cause.message}, {"field", cause.field}});
  }
  return {.status = code, .body = status.Dump()};
}

net::Response FailureOf(const Error& error) {
  if (error.http_code() != 0)
    return Failure(error.http_code(), error.reason(), error.what(), error.causes());
  switch (error.status()) {
    case DAVIT_NOT_FOUND:
      return Failure(404, "NotFound", error.what());
    case DAVIT_CONFLICT:
      return Failure(409, "Conflict", error.what());
    case DAVIT_ALREADY_EXISTS:
      return Failure(409, "AlreadyExists", error.what());
    default:
      return Failure(422, "Invalid", error.what());
  }
}

}  // namespace

base::Result<net::Response> MemoryApi::Send(const net::Request& request,
                                            const net::CallOptions& /*options*/) {
  const MemoryCall call(request);
  // The host sends these later, from a thread of its own; the rig notes them when they are
  // recorded.
  if (call.writes() && call.full_name() == "events") {
    return net::Response{.status = 200, .body = request.body};
  }
  const std::lock_guard lock(mutex_);
  net::Response response = Answer(call);
  if (call.writes()) {
    writes_.push_back({call.verb, call.resource, call.subresource, call.key, call.body,
                       response.status, call.dry_run});
  }
  return response;
}

net::Response MemoryApi::Answer(const MemoryCall& call) {
  for (Fault& fault : faults_) {
    if (!call.Matches(fault)) continue;
    --fault.times;
    const bool exists = fault.code == 409 && call.verb == "create";
    return Failure(fault.code, exists ? "AlreadyExists" : "", "a fault that the test injected");
  }
  try {
    std::optional<MemoryCluster> scratch;
    if (call.dry_run) scratch = cluster_;
    const Json reply = call.Run(scratch ? *scratch : cluster_);
    return {.status = call.verb == "create" ? 201 : 200, .body = reply.Dump()};
  } catch (const Error& error) {
    return FailureOf(error);
  }
}

base::Result<net::Response> MemoryApi::Stream(const net::Request& /*request*/,
                                              const net::CallOptions& /*options*/,
                                              net::BodySink& /*sink*/) {
  return base::Error{base::ErrorKind::kInvalid, "the rig streams nothing"};
}

void MemoryApi::Inject(const Fault& fault) {
  const std::lock_guard lock(mutex_);
  faults_.push_back(fault);
}

std::vector<Write> MemoryApi::TakeWrites() {
  const std::lock_guard lock(mutex_);
  return std::exchange(writes_, {});
}

void MemoryWeb::Serve(Server server) {
  const std::lock_guard lock(mutex_);
  server_ = std::move(server);
}

base::Result<net::Response> MemoryWeb::Send(const std::string& url, net::Request request,
                                            const net::CallOptions& options,
                                            const net::TlsSettings& tls) {
  HttpRequest call{.method = request.method,
                   .url = url,
                   .body = request.body,
                   .timeout = options.timeout,
                   .ca = tls.authorities,
                   .client_certificate = tls.certificate,
                   .client_key = tls.key};
  for (const net::Header& header : request.headers) call.headers[header.name] = header.value;
  const std::lock_guard lock(mutex_);
  if (!server_) return base::Error{base::ErrorKind::kNetwork, "the test does not call ServeHttp"};
  try {
    const HttpResponse answer = server_(call);
    net::Response response{.status = answer.status, .body = answer.body};
    for (const auto& [name, value] : answer.headers) response.headers.push_back({name, value});
    return response;
  } catch (const std::exception& error) {
    return base::Error{base::ErrorKind::kNetwork, error.what()};
  }
}

}  // namespace davit::testing

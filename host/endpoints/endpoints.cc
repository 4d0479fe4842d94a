#include "host/endpoints/endpoints.h"

#include <fmt/core.h>

#include "host/base/liveness.h"
#include "host/base/text.h"
#include "host/net/url.h"

namespace davit::endpoints {
namespace {

net::Response Reply(int status, std::string body, const char* type = "text/plain; charset=utf-8") {
  return {status, {{"Content-Type", type}, {"X-Content-Type-Options", "nosniff"}}, std::move(body)};
}

net::Response Liveness() {
  const std::vector<std::string> stalled = base::MonitoredLoop::Stalled();
  return stalled.empty() ? Reply(200, "ok\n") : Reply(503, "stuck: " + base::Join(stalled) + "\n");
}

net::Response Readiness(const Snapshot& snapshot) {
  std::string causes;
  for (const PluginSnapshot& plugin : snapshot.plugins) {
    if (plugin.status.ready()) continue;
    causes +=
        fmt::format("{}: {}: {}\n", plugin.loaded->config.options.name,
                    reload::StateName(plugin.status.state), base::Printable(plugin.status.message));
  }
  return causes.empty() ? Reply(200, "ok\n") : Reply(503, std::move(causes));
}

net::Response Serving(const Snapshot& snapshot) {
  std::string causes;
  if (snapshot.webhooks && !snapshot.webhooks->not_serving.empty()) {
    causes = "webhooks: " + snapshot.webhooks->not_serving + "\n";
  }
  for (const PluginSnapshot& plugin : snapshot.plugins) {
    if (plugin.start_returned) continue;
    causes +=
        plugin.loaded->config.options.name + ": " + base::Printable(plugin.status.message) + "\n";
  }
  return causes.empty() ? Reply(200, "ok\n") : Reply(503, std::move(causes));
}

net::Response Explain(const net::Request& request, const Snapshot& snapshot,
                      const reload::Registry& registry) {
  const std::string name = net::QueryParameter(request.target, "plugin");
  const std::string key = net::QueryParameter(request.target, "key");
  if (name.empty() || key.empty()) return Reply(400, "expected /explain?plugin=PLUGIN&key=KEY\n");
  std::vector<std::string> known;
  for (const PluginSnapshot& plugin : snapshot.plugins) {
    if (known.emplace_back(plugin.loaded->config.options.name) != name) continue;
    const auto entry = registry.entries().extract(name);
    const plugin::Explanation explanation =
        entry ? entry.mapped().instance->Explain(key) : plugin::Explanation();
    return Reply(200, ExplainJson(snapshot, plugin, key, explanation), "application/json");
  }
  return Reply(404, fmt::format("unknown plugin {}; the host has: {}\n", base::Quote(name),
                                known.empty() ? "none" : base::Join(known)));
}

}  // namespace

net::Response Answer(const net::Request& request, const std::function<Snapshot(Detail)>& snapshot,
                     const reload::Registry& registry) {
  if (request.method != "GET" && request.method != "HEAD") {
    net::Response response = Reply(405, "these endpoints are read-only\n");
    response.headers.push_back({"Allow", "GET, HEAD"});
    return response;
  }
  const std::string path = PathOf(request);
  if (path == "/healthz") return Liveness();
  if (path == "/readyz") return Readiness(snapshot(Detail::kBasic));
  if (path == "/servingz") return Serving(snapshot(Detail::kBasic));
  if (path == "/status")
    return Reply(200, StatusJson(snapshot(Detail::kControllers)), "application/json");
  if (path == "/metrics") {
    return Reply(200, MetricsText(snapshot(Detail::kMetrics)),
                 "text/plain; version=0.0.4; charset=utf-8");
  }
  if (path == "/explain") return Explain(request, snapshot(Detail::kBasic), registry);
  return Reply(
      404, "not found; there are /healthz, /readyz, /servingz, /status, /metrics and /explain\n");
}

std::string PathOf(const net::Request& request) {
  return request.target.substr(0, request.target.find('?'));
}

bool IsProbe(const net::Request& request) {
  const std::string path = PathOf(request);
  return path == "/healthz" || path == "/readyz" || path == "/servingz";
}

}  // namespace davit::endpoints

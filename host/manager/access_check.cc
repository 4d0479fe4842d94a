#include "host/manager/access_check.h"

#include "host/base/json_writer.h"
#include "host/base/liveness.h"
#include "host/base/log.h"
#include "host/base/thread.h"

namespace davit::manager {

using namespace std::chrono_literals;

std::optional<bool> IsAllowed(kube::Api& api, const plugin::Access& access,
                              const net::CallOptions& options) {
  base::JsonWriter json;
  json.BeginObject().Key("spec").BeginObject().Key("resourceAttributes").BeginObject();
  json.Member("verb", access.verb).Member("group", access.group);
  json.Member("resource", access.resource).Member("subresource", access.subresource);
  json.Member("namespace", access.name_space).Member("name", access.name);
  const auto response = api.Send({"POST",
                                  "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                  {{"Content-Type", "application/json"}},
                                  json.EndObject().EndObject().EndObject().Take()},
                                 options);
  if (!response || !response->ok()) return std::nullopt;
  const auto review = base::JsonView::Parse(response->body);
  if (!review) return std::nullopt;
  return (*review)["status"]["allowed"].IsTrue();
}

AccessCheck::AccessCheck(std::shared_ptr<kube::Api> api)
    : api_(std::move(api)),
      thread_(base::StartThread("access", [this](const std::stop_token& stop) { Run(stop); })) {}

void AccessCheck::Require(Needs needs) {
  const std::lock_guard lock(mutex_);
  if (needs == needs_) return;
  needs_ = std::move(needs);
  wakeup_.Signal();
}

std::vector<std::string> AccessCheck::Missing(const std::string& plugin) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> missing;
  if (const auto found = missing_.find(plugin); found != missing_.end()) {
    for (const plugin::Access& access : found->second) missing.push_back(access.ToString());
  }
  return missing;
}

void AccessCheck::Run(const std::stop_token& stop) {
  const base::MonitoredLoop loop("the check of permissions");
  const std::stop_callback on_stop(stop, [this] { wakeup_.Signal(); });
  while (!stop.stop_requested()) wakeup_.Wait(AskAll(stop));
}

base::Duration AccessCheck::AskAll(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Needs needs = needs_;
  Needs reported = missing_;
  lock.unlock();

  Needs missing;
  for (const auto& [plugin, accesses] : needs) {
    for (const plugin::Access& access : accesses) {
      if (granted_.contains(access)) continue;
      const std::optional<bool> allowed = IsAllowed(*api_, access, {.cancel = stop});
      if (!allowed) return 15s;
      if (*allowed) {
        granted_.insert(access);
        continue;
      }
      missing[plugin].insert(access);
      if (reported[plugin].contains(access)) continue;
      base::Logger().Warn("missing permission: " + access.ToString(),
                          {plugin.empty() ? base::LogField("neededBy", "leader election")
                                          : base::LogField("plugin", plugin)});
    }
  }
  lock.lock();
  missing_ = std::move(missing);
  return missing_.empty() ? base::Duration(1h) : 30s;
}

}  // namespace davit::manager

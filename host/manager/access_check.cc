#include "host/manager/access_check.h"

#include "host/base/liveness.h"
#include "host/observe/log.h"
#include "host/os/thread.h"
#include "host/plugin/client/access_review.h"

namespace davit::manager {

using namespace std::chrono_literals;

AccessCheck::AccessCheck(std::shared_ptr<kube::Api> api)
    : api_(std::move(api)),
      thread_(os::StartThread("access", [this](const std::stop_token& stop) { Run(stop); })) {}

void AccessCheck::Require(Needs needs) {
  const base::MutexLock lock(mutex_);
  if (needs == needs_) return;
  needs_ = std::move(needs);
  wakeup_.Signal();
}

std::vector<std::string> AccessCheck::Missing(const std::string& plugin) const {
  const base::MutexLock lock(mutex_);
  std::vector<std::string> missing;
  if (const auto found = missing_.find(plugin); found != missing_.end()) {
    for (const plugin::ResourceAttributes& access : found->second)
      missing.push_back(access.ToString());
  }
  return missing;
}

void AccessCheck::Run(const std::stop_token& stop) {
  const base::MonitoredLoop loop("the check of permissions");
  const std::stop_callback on_stop(stop, [this] { wakeup_.Signal(); });
  while (!stop.stop_requested()) wakeup_.Wait(AskAll(stop));
}

base::Duration AccessCheck::AskAll(const std::stop_token& stop) {
  base::MutexLock lock(mutex_);
  const Needs needs = needs_;
  Needs reported = missing_;
  lock.unlock();

  Needs missing;
  for (const auto& [plugin, accesses] : needs) {
    for (const plugin::ResourceAttributes& access : accesses) {
      if (granted_.contains(access)) continue;
      const std::optional<bool> allowed = plugin::IsAllowed(*api_, access, {.cancel = stop});
      if (!allowed) return 15s;
      if (*allowed) {
        granted_.insert(access);
        continue;
      }
      missing[plugin].insert(access);
      if (reported[plugin].contains(access)) continue;
      observe::Logger().Warn("missing permission: " + access.ToString(),
                             {plugin.empty() ? observe::LogField("neededBy", "the host")
                                             : observe::LogField("plugin", plugin)});
    }
  }
  lock.lock();
  missing_ = std::move(missing);
  return missing_.empty() ? base::Duration(1h) : 30s;
}

}  // namespace davit::manager

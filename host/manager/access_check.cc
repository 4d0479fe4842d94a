#include "host/manager/access_check.h"

#include <algorithm>

#include "host/base/liveness.h"
#include "host/kube/identity.h"
#include "host/observe/log.h"
#include "host/os/thread.h"
#include "host/plugin/client/access_review.h"

namespace davit::manager {

using namespace std::chrono_literals;

AccessCheck::AccessCheck(std::shared_ptr<kube::Api> api, std::string host_namespace)
    : api_(std::move(api)),
      host_namespace_(std::move(host_namespace)),
      thread_(os::StartThread("access", [this](const std::stop_token& stop) { Run(stop); })) {}

void AccessCheck::Require(Needs needs) {
  const base::MutexLock lock(mutex_);
  if (needs == needs_) return;
  needs_ = std::move(needs);
  wakeup_.Signal();
}

std::vector<std::string> AccessCheck::Missing(const std::string& plugin) const {
  const base::MutexLock lock(mutex_);
  const auto found = missing_.find(plugin);
  return found != missing_.end() ? found->second : std::vector<std::string>();
}

void AccessCheck::Run(const std::stop_token& stop) {
  const base::MonitoredLoop loop("the check of permissions");
  const std::stop_callback on_stop(stop, [this] { wakeup_.Signal(); });
  while (!stop.stop_requested()) wakeup_.Wait(AskAll(stop));
}

base::Duration AccessCheck::AskAll(const std::stop_token& stop) {
  base::MutexLock lock(mutex_);
  const Needs needs = needs_;
  auto reported = missing_;
  lock.unlock();

  std::map<std::string, std::vector<std::string>> missing;
  for (const auto& [plugin, needed] : needs) {
    const auto denied = Ask(needed, stop);
    if (!denied) return 15s;
    for (const std::string& access : *denied) {
      missing[plugin].push_back(access);
      if (std::ranges::count(reported[plugin], access) != 0) continue;
      observe::Logger().Warn("missing permission: " + access,
                             {plugin.empty() ? observe::LogField("neededBy", "the host")
                                             : observe::LogField("plugin", plugin)});
    }
  }
  lock.lock();
  missing_ = std::move(missing);
  return missing_.empty() ? base::Duration(1h) : 30s;
}

std::optional<std::vector<std::string>> AccessCheck::Ask(const plugin::AccessByAccount& needed,
                                                         const std::stop_token& stop) {
  std::vector<std::string> denied;
  for (const auto& [account, accesses] : needed) {
    // The host's own come first.
    if (!account.empty() &&
        !granted_[""].contains(plugin::ImpersonationOf(account, host_namespace_)))
      continue;
    const auto api = kube::As({"", host_namespace_, account}, api_);
    for (const plugin::ResourceAttributes& access : accesses) {
      if (granted_[account].contains(access)) continue;
      const std::optional<bool> allowed = plugin::IsAllowed(*api, access, {.cancel = stop});
      if (!allowed) return std::nullopt;
      if (*allowed) {
        granted_[account].insert(access);
      } else {
        denied.push_back(access.ToString(account));
      }
    }
  }
  return denied;
}

}  // namespace davit::manager

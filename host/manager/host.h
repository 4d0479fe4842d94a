#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/endpoints/snapshot.h"
#include "host/kube/connection.h"
#include "host/manager/access_check.h"
#include "host/net/http_server.h"
#include "host/reload/config_source.h"
#include "host/reload/rollout.h"

namespace davit::manager {

struct HostOptions {
  std::string config_file;
  kube::ConnectOptions connect;
  bool dry_run = false;
};

// The running host. Plugins' threads may never end, so it is never destroyed: the process exits
// around it.
class Host {
 public:
  explicit Host(HostOptions options);

  // Loads config and plugins and starts the caches, but nothing writes yet. Throws
  // base::StatusError for an operator's mistake.
  void Start();
  // Contends for the Lease and works until RequestStop, then drains.
  void Run();

  // From any thread.
  void RequestStop();
  void RequestReload();

 private:
  void RunLeaderElection();
  void FollowConfig(const std::stop_token& stop);
  void Reload();
  void CommitRollout();
  void CheckAccess();
  void Tick();
  void ReportWaiting(base::TimePoint now);
  void Shutdown();
  endpoints::Snapshot Look() const;

  const HostOptions options_;
  const base::Clock& clock_ = base::SystemClock();
  const std::shared_ptr<observe::MetricSet> metrics_ = std::make_shared<observe::MetricSet>();
  reload::Registry registry_;
  reload::ConfigSource source_;

  // Set by Start, and then left alone.
  config::HostConfig first_config_;
  std::optional<election::Settings> lease_;
  std::unique_ptr<kube::Connection> connection_;
  std::unique_ptr<cache::InformerFactory> informers_;
  std::unique_ptr<reload::Dependencies> dependencies_;
  std::unique_ptr<AccessCheck> access_;
  std::unique_ptr<net::HttpServer> server_;

  std::unique_ptr<reload::Rollout>
      rollout_;  // While an upgrade is pending. For the config thread only.

  // The main thread's alone.
  std::map<std::string, std::string> reported_waiting_;
  base::TimePoint tidy_at_;

  base::Wakeup main_wakeup_;
  base::Wakeup config_wakeup_;
  base::Wakeup rollout_wakeup_;
  std::atomic<bool> stop_requested_ = false;
  std::atomic<bool> reload_requested_ = false;
  std::atomic<base::Duration> shutdown_timeout_;

  mutable base::Mutex mutex_;
  std::shared_ptr<election::Election> election_;  // Only the main thread sets it.
  endpoints::ReloadStatus reload_;
};

}  // namespace davit::manager

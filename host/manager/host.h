#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/cache/reflector/informer_factory.h"
#include "host/endpoints/authorizer.h"
#include "host/endpoints/certificate_files.h"
#include "host/endpoints/snapshot.h"
#include "host/kube/connection.h"
#include "host/manager/access_check.h"
#include "host/manager/commands.h"
#include "host/manager/reloader.h"
#include "host/net/server/http_server.h"
#include "host/schema/builtin.h"
#include "host/shards/sharded_election.h"
#include "host/webhooks/server.h"

namespace davit::manager {

struct HostOptions {
  std::string config_file;
  kube::ConnectOptions connect;
  bool dry_run = false;
};

// The running host. Plugins' threads may never end, so it must not be destroyed: exit the
// process instead.
//
// Threading: the public functions are for the main thread.
class Host {
 public:
  static constexpr std::chrono::seconds kTick{1};

  explicit Host(HostOptions options);

  // Starts the config thread, which loads config and plugins, opens the endpoints, joins the
  // election and then follows the config. If the start fails, it calls `on_failure`: with a
  // base::StatusError for an operator's mistake.
  void Start(std::function<void(const std::exception&)> on_failure);
  // Cancels overdue hooks and logs waiting plugins. Call it every kTick.
  void Tick();
  void RequestReload() { reloader_.RequestReload(); }
  // Drains the plugins. Before the start has finished it returns at once, since nothing has been
  // written or held yet.
  void Stop();

 private:
  // On the config thread.
  void Load();
  void Serve(const std::stop_token& stop);
  void RunLeaderElection() REQUIRES(mutex_);
  void FollowConfig(const std::stop_token& stop);
  std::optional<CrashMarks> ShareCrashMarks();
  void OnRollout();
  void CheckAccess();

  void ForgetOthersWork(base::TimePoint now);
  void ReportWaiting(base::TimePoint now);
  bool started() const;
  // Null without leader election, and until it has started.
  shards::ShardedElection* running_election() const;
  election::LeaderStatus leader_status() const;
  shards::Status shard_status() const;
  endpoints::Snapshot TakeSnapshot(endpoints::Detail detail) const;

  const HostOptions options_;
  const base::Clock& clock_ = base::SystemClock();
  const std::shared_ptr<observe::MetricSet> metrics_ = std::make_shared<observe::MetricSet>();
  const protobuf::Table protobuf_table_{schema::BuiltinTableText()};
  reload::Registry registry_;
  Reloader reloader_;
  CommandFollower commands_{registry_, clock_};  // For the election's thread only.

  // Constant once the endpoints are open.
  config::HostConfig first_config_;
  std::optional<election::Settings> lease_;
  std::unique_ptr<kube::Connection> connection_;
  std::shared_ptr<kube::Api> api_;
  std::unique_ptr<cache::InformerFactory> informers_;
  std::unique_ptr<reload::Dependencies> dependencies_;
  std::unique_ptr<AccessCheck> access_;
  std::optional<webhooks::Settings> webhook_settings_;  // Unless none are served.
  std::unique_ptr<webhooks::Server> webhooks_;
  std::optional<endpoints::CertificateFiles> certificate_;  // For the server's thread only.
  std::optional<endpoints::Authorizer> authorizer_;
  std::unique_ptr<net::HttpServer> server_;

  bool crash_marks_shared_ = false;  // For the config thread only.

  // For the main thread only.
  std::jthread config_thread_;
  std::map<std::string, std::string> reported_waiting_;
  base::TimePoint tidy_at_;

  base::Wakeup shutdown_wakeup_;
  base::Wakeup rollout_wakeup_;

  mutable base::Mutex mutex_;
  bool started_ GUARDED_BY(mutex_) = false;
  std::unique_ptr<shards::ShardedElection> election_ GUARDED_BY(mutex_);  // Set at most once.
};

}  // namespace davit::manager

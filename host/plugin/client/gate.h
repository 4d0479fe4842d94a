#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "host/election/term.h"
#include "host/kube/api.h"
#include "host/net/socket_quota.h"
#include "host/net/web_client.h"
#include "host/plugin/abi/options.h"
#include "host/plugin/controller/controller.h"
#include "host/plugin/manifest/permissions.h"
#include "host/plugin/telemetry/telemetry.h"
#include "host/queue/write_rate_limiter.h"

namespace davit::plugin {

// Stops `target` when `source` is stopped, for as long as it exists.
class StopRelay {
 public:
  StopRelay(const std::stop_token& source, std::stop_source target)
      : callback_(source, Forward{std::move(target)}) {}

 private:
  struct Forward {
    void operator()() { target.request_stop(); }
    std::stop_source target;
  };
  std::stop_callback<Forward> callback_;
};

// One instance's right to write, within one term. It can end sooner than the term. Thread-safe.
class LeaderContext : public std::enable_shared_from_this<LeaderContext> {
 public:
  explicit LeaderContext(std::shared_ptr<const election::Term> term)
      : term_(std::move(term)), relay_(term_->ended(), ended_) {}

  bool MayWrite() const { return !ended_.stop_requested() && term_->MayWrite(); }
  std::stop_token ended() const { return ended_.get_token(); }
  void End() { ended_.request_stop(); }

 private:
  const std::shared_ptr<const election::Term> term_;
  std::stop_source ended_;
  StopRelay relay_;
};

// The hook or handle that calls an operation. One thread uses it at a time.
struct CallContext {
  std::uint32_t hook = 0;  // 0 on the instance's own handle.
  std::string_view controller;
  std::string_view key;
  std::string_view task;
  std::string_view webhook;
  bool awaits_caches = false;             // A cached read waits for the first list.
  const SeenChange* change = nullptr;     // In DAVIT_HOOK_CHANGE.
  ReconcileRecord* record = nullptr;      // In DAVIT_HOOK_RECONCILE.
  const LeaderContext* leader = nullptr;  // Null where it may not write.
  std::stop_token cancel;                 // In a hook, the end of the LeaderContext stops it too.
  base::TimePoint deadline = base::TimePoint::max();
  std::vector<queue::ObjectWrite> writes;

  observe::LogFields Fields(observe::LogFields more = {}) const;
};

// Everything that a plugin sends passes through here. Failures throw base::StatusError.
// Thread-safe.
class Gate {
 public:
  // `telemetry` and `clock` must outlive the gate.
  Gate(const Options& options, const Manifest& manifest, std::shared_ptr<kube::Api> api,
       std::shared_ptr<net::WebClient> web, Telemetry& telemetry, const base::Clock& clock);

  bool dry_run() const { return dry_run_; }

  bool IsCancelled(const CallContext& caller) const;
  bool IsDeclared(const ResourceAttributes& needed) const { return Allows(granted_, needed); }
  void RequireDeclared(const ResourceAttributes& needed) const;
  void RequireLeader(const CallContext& caller) const;

  // Any method but GET and HEAD is a write.
  net::Response CallApi(const CallContext& caller, const net::Request& request);
  net::Response CallWeb(const CallContext& caller, const std::string& url, net::Request request,
                        base::Duration timeout, const net::TlsSettings& tls);

 private:
  using Send = std::function<base::Result<net::Response>(const net::CallOptions&)>;
  net::Response SendGuarded(const CallContext& caller, bool writes, base::Duration timeout,
                            const Send& send);

  const bool dry_run_;
  const bool http_declared_;
  const std::set<ResourceAttributes> granted_;
  const std::shared_ptr<kube::Api> api_;
  const std::shared_ptr<net::WebClient> web_;
  Telemetry& telemetry_;
  const base::Clock& clock_;
  std::optional<base::TokenBucket> limit_;
  net::SocketQuota sockets_;
};

}  // namespace davit::plugin

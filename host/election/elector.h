#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "host/base/mutex.h"
#include "host/election/election.h"
#include "host/election/lease_client.h"
#include "host/observe/log.h"

namespace davit::election {

// One candidate's decisions, by client-go's rules.
//
// Contract:  while a term runs, neither a request nor a wait lasts past its deadline. That is what
//            ends the term on time, with no second thread.
// Ownership: borrows `clock`, which must outlive this object and its terms.
// Threading: Step and Release are for one thread at a time; the rest is thread-safe.
class Elector {
 public:
  // How long it may lead from now, whatever its own Lease says. Zero keeps it from contending.
  using Limit = std::function<base::Duration()>;

  // For a Lease that is held beside the host's own.
  struct AlsoHeld {
    LeaseName own;
    std::function<bool(bool is_reserved)> should_reserve;
  };

  Elector(std::shared_ptr<kube::Api> api, const base::Clock& clock, Settings settings,
          std::string identity, std::shared_ptr<observe::MetricSet> metrics,
          Election::OnElected on_elected, Limit limit = {}, AnnotationListener* listener = nullptr,
          std::optional<AlsoHeld> also_held = {});
  Elector(const Elector&) = delete;
  Elector& operator=(const Elector&) = delete;
  ~Elector() { EndTerm(); }

  // Tries once to acquire or renew the Lease, then waits until the next try is due.
  void Step(const std::stop_token& stop);
  // Ends the term, and releases the Lease if this host holds it.
  void Release(base::Duration timeout);

  void StopContending() { contending_ = false; }
  LeaderStatus status() const;
  // As last seen, if it names this host.
  std::optional<Lease> held() const;
  // Cuts the wait for the next renewal short.
  void RenewNow();

 private:
  using Problem = std::optional<base::Error>;

  Problem AcquireOrRenew(const std::stop_token& stop);
  Problem Claim(const std::stop_token& stop);
  LeaseResult WriteRelease(const Lease& current, const net::CallOptions& options);
  void Observe(Lease lease);
  void AwaitRenewal(base::Duration longest, const std::stop_token& stop);
  void ExtendOrBeginTerm(base::TimePoint deadline);
  void EndOverdueTerm();
  void EndTerm();
  void StandBy(const std::stop_token& stop);
  bool Watch(const Lease& from, const std::stop_token& stop);
  void Report(const Problem& problem);

  base::Duration LongestTerm() const;
  bool HeldByAnother() const;
  net::CallOptions RequestOptions(const std::stop_token& stop) const;

  LeaseClient client_;
  const base::Clock& clock_;
  const Settings settings_;
  const std::string identity_;
  const std::shared_ptr<observe::MetricSet> metrics_;
  prometheus::Gauge& leading_;
  prometheus::Counter& slow_paths_;
  const Election::OnElected on_elected_;
  const Limit limit_;
  AnnotationListener* const listener_;
  const std::optional<AlsoHeld> also_held_;
  const LeaseName own_lease_;
  const observe::Logger log_;
  std::atomic<bool> contending_ = true;

  std::optional<Lease> lease_;  // As last read; nothing if there is none.
  LeaseRecord record_;          // The last that was seen, which outlasts a deleted Lease.
  base::TimePoint expiry_;      // Of `record_`, counted from when we saw it change.
  std::shared_ptr<Term> term_;
  bool may_hold_ = false;  // Also after a write whose reply was lost.
  base::Duration watch_backoff_{};
  base::TimePoint next_watch_;
  base::TimePoint next_warning_;

  mutable base::Mutex mutex_;
  LeaderStatus status_ GUARDED_BY(mutex_);
  std::optional<Lease> held_ GUARDED_BY(mutex_);
  std::stop_source renew_now_ GUARDED_BY(mutex_);
};

}  // namespace davit::election

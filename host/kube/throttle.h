#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/net/wait_queue.h"
#include "host/observe/metrics.h"

namespace davit::kube {

// One transport's limit on requests in flight. There is none until the server answers 429; each 429
// then halves it, and it grows again while requests succeed. Thread-safe.
//
// The transports of one account compete for the seats of one priority level, and the server refuses
// whichever request comes next. So such a 429 slows the busiest transports, whoever received it.
class Throttle {
  struct EndCall {
    void operator()(Throttle* throttle) const;
  };
  struct EndRequest {
    void operator()(Throttle* throttle) const;
  };

 public:
  // The throttles of one account.
  class Group {
   public:
    // `clock` must outlive it.
    explicit Group(const base::Clock& clock) : clock_(clock) {}

   private:
    friend class Throttle;

    const base::Clock& clock_;
    base::Mutex mutex_;
    std::vector<Throttle*> members_ GUARDED_BY(mutex_);
  };

  enum class Rank {
    kOrdinary,
    kFirst,  // Is never throttled; a 429 for it throttles all the others.
  };

  // A call counts as in progress, and a request as in flight, until its scope is destroyed.
  using CallScope = std::unique_ptr<Throttle, EndCall>;
  using RequestScope = std::unique_ptr<Throttle, EndRequest>;

  // `group` and `metrics` must outlive it.
  Throttle(Group& group, Rank rank, observe::MetricSet& metrics);
  Throttle(const Throttle&) = delete;
  Throttle& operator=(const Throttle&) = delete;
  ~Throttle();

  Rank rank() const { return rank_; }

  // A call may make several requests, and wait between them.
  CallScope BeginCall();
  // Waits until the limit allows another.
  base::Result<RequestScope> BeginRequest(const net::Call& call);

  void NoteSuccess();
  // Halves this transport's limit, unless the account is `out_of_seats` and this transport is not
  // busy. Call it while the rejected request counts as in flight.
  void NoteRefusal(bool out_of_seats);
  // If this transport is not busy, halves the limits of those that are, and keeps them from
  // starting requests for `pause`. Returns whether it slowed any.
  bool MakeRoom(base::Duration pause);

 private:
  int MostCalls() const REQUIRES(group_.mutex_);
  bool IsBusy(int most_calls) const { return rank_ == Rank::kOrdinary && 2 * calls_ > most_calls; }
  void Halve(base::TimePoint now);

  Group& group_;
  const Rank rank_;
  observe::MetricSet& metrics_;

  // Guarded by the group's mutex. Throttles change each other's, which clang cannot follow.
  int calls_ = 0;
  int in_flight_ = 0;
  std::optional<int> limit_;
  int sent_before_halving_ = 0;  // At most so many requests in flight predate the last halving.
  base::TimePoint last_refusal_;
  base::TimePoint last_change_;
  base::TimePoint paused_until_;
  net::WaitQueue waiters_;
};

}  // namespace davit::kube

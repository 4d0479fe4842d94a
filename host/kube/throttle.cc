#include "host/kube/throttle.h"

#include <algorithm>

namespace davit::kube {
namespace {

// Growth is by time and not by count, since the server lengthens Retry-After for everybody when it
// refuses a few requests a second.
constexpr std::chrono::seconds kGrowthPeriod(1);
constexpr std::chrono::seconds kLimitLifetime(30);

}  // namespace

Throttle::Throttle(Group& group, Rank rank, observe::MetricSet& metrics)
    : group_(group), rank_(rank), metrics_(metrics) {
  const base::MutexLock lock(group_.mutex_);
  group_.members_.push_back(this);
}

Throttle::~Throttle() {
  const base::MutexLock lock(group_.mutex_);
  std::erase(group_.members_, this);
}

Throttle::CallScope Throttle::BeginCall() {
  const base::MutexLock lock(group_.mutex_);
  ++calls_;
  return CallScope(this);
}

void Throttle::EndCall::operator()(Throttle* throttle) const {
  const base::MutexLock lock(throttle->group_.mutex_);
  --throttle->calls_;
}

base::Result<Throttle::RequestScope> Throttle::BeginRequest(const net::Call& call) {
  const base::Clock& clock = group_.clock_;
  RequestScope request;  // Declared first, since ending it takes the lock.
  base::MutexLock lock(group_.mutex_);
  base::Status waited = waiters_.Wait(call, lock, [this] {
    if (limit_ && in_flight_ >= *limit_ && group_.clock_.Now() < last_refusal_ + kLimitLifetime) {
      return false;
    }
    ++in_flight_;
    return true;
  });
  if (waited) request.reset(this);
  while (waited && limit_ && clock.Now() < paused_until_) {
    const base::Duration pause =
        std::max(std::min(paused_until_ - clock.Now(), call.Remaining()), base::Duration::zero());
    lock.unlock();
    clock.SleepFor(pause, call.options().cancel);
    waited = call.Check();
    lock.lock();
  }
  if (!waited) return net::During("held back after a 429 from the API server", waited.error());
  return request;
}

void Throttle::EndRequest::operator()(Throttle* throttle) const {
  const base::MutexLock lock(throttle->group_.mutex_);
  --throttle->in_flight_;
  if (throttle->sent_before_halving_ > 0) --throttle->sent_before_halving_;
  throttle->waiters_.Serve();
}

void Throttle::NoteSuccess() {
  const base::MutexLock lock(group_.mutex_);
  if (!limit_) return;
  const base::TimePoint now = group_.clock_.Now();
  if (now >= last_refusal_ + kLimitLifetime) {
    limit_.reset();
  } else if (now >= last_change_ + kGrowthPeriod) {
    limit_ = *limit_ + std::max(1, *limit_ / 4);
    last_change_ = now;
  }
  waiters_.Serve();
}

void Throttle::NoteRefusal(bool out_of_seats) {
  const base::MutexLock lock(group_.mutex_);
  if (rank_ == Rank::kFirst || (out_of_seats && !IsBusy(MostCalls()))) return;
  Halve(group_.clock_.Now());
}

int Throttle::MostCalls() const {
  return std::ranges::max(group_.members_, {}, &Throttle::calls_)->calls_;
}

bool Throttle::MakeRoom(base::Duration pause) {
  const base::MutexLock lock(group_.mutex_);
  const int most = rank_ == Rank::kFirst ? 0 : MostCalls();
  if (IsBusy(most)) return false;

  const base::TimePoint now = group_.clock_.Now();
  bool made = false;
  for (Throttle* member : group_.members_) {
    if (!member->IsBusy(most)) continue;
    member->Halve(now);
    member->paused_until_ = std::max(member->paused_until_, now + pause);
    made = true;
  }
  return made;
}

void Throttle::Halve(base::TimePoint now) {
  last_refusal_ = last_change_ = now;
  // Requests sent before the last halving say nothing about the new limit.
  if (limit_ && sent_before_halving_ > 0) return;
  limit_ = std::max(1, std::min(limit_.value_or(in_flight_), in_flight_) / 2);
  sent_before_halving_ = in_flight_;
  metrics_
      .Counter("davit_client_throttled_total",
               "Times that a 429 has lowered the limit on requests in flight.")
      .Increment();
}

}  // namespace davit::kube

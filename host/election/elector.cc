#include "host/election/elector.h"

#include <algorithm>

#include "host/election/reservation.h"

namespace davit::election {
namespace {

using std::chrono::seconds;

constexpr int kNotFound = 404;
constexpr int kConflict = 409;
constexpr base::Duration kShortestPause = std::chrono::milliseconds(100);
constexpr seconds kLongestWatch(60);
constexpr seconds kLongestWatchBackoff(30);
constexpr seconds kWarningPeriod(60);

}  // namespace

Elector::Elector(std::shared_ptr<kube::Api> api, const base::Clock& clock, Settings settings,
                 std::string identity, std::shared_ptr<observe::MetricSet> metrics,
                 Election::OnElected on_elected, Limit limit, AnnotationListener* listener,
                 std::optional<AlsoHeld> also_held)
    : client_(std::move(api), settings.name_space, settings.name),
      clock_(clock),
      settings_(std::move(settings)),
      identity_(std::move(identity)),
      metrics_(std::move(metrics)),
      leading_(metrics_->Gauge("leader_election_master_status",
                               "1 while this host leads for the named Lease, else 0.",
                               {{"name", settings_.name}})),
      slow_paths_(metrics_->Counter("leader_election_slowpath_total",
                                    "Renewals that succeeded only after reading the Lease again.",
                                    {{"name", settings_.name}})),
      on_elected_(std::move(on_elected)),
      limit_(std::move(limit)),
      listener_(listener),
      also_held_(std::move(also_held)),
      own_lease_(also_held_ ? also_held_->own : LeaseName{settings_.name, settings_.name_space}),
      log_({{"lease", settings_.name_space + "/" + settings_.name}}),
      status_{.identity = identity_} {}

void Elector::Step(const std::stop_token& stop) {
  const base::TimePoint start = clock_.Now();
  EndOverdueTerm();
  const Problem problem = AcquireOrRenew(stop);
  if (stop.stop_requested()) return;
  Report(problem);
  EndOverdueTerm();
  if (term_) {
    base::Duration until_next = start + settings_.retry_period - clock_.Now();
    // The limit can make a term shorter than the retry period.
    if (limit_) until_next = std::min(until_next, std::max(term_->Remaining() / 2, kShortestPause));
    AwaitRenewal(std::clamp(until_next, base::Duration::zero(), term_->Remaining()), stop);
    EndOverdueTerm();
  } else if (!problem && HeldByAnother()) {
    StandBy(stop);
  } else {
    clock_.SleepFor(settings_.retry_period, stop);
  }
}

void Elector::AwaitRenewal(base::Duration longest, const std::stop_token& stop) {
  base::MutexLock lock(mutex_);
  std::stop_source woken = renew_now_;
  lock.unlock();
  const std::stop_callback on_stop(stop, [&] { woken.request_stop(); });
  clock_.SleepFor(longest, woken.get_token());
  lock.lock();
  renew_now_ = {};
}

void Elector::RenewNow() {
  base::MutexLock lock(mutex_);
  std::stop_source waiting = renew_now_;
  lock.unlock();
  waiting.request_stop();
}

Elector::Problem Elector::AcquireOrRenew(const std::stop_token& stop) {
  const bool renewing = term_ != nullptr;
  if (renewing && lease_ && !Claim(stop)) return std::nullopt;
  EndOverdueTerm();

  if (auto current = client_.Get(RequestOptions(stop))) {
    Observe(std::move(*current));
  } else if (current.error().code == kNotFound) {
    lease_.reset();
  } else {
    return current.error();
  }
  EndOverdueTerm();
  // The holder of a deleted Lease may still be leading, so wait for that Lease to expire too.
  if (HeldByAnother() || (!term_ && (!contending_ || LongestTerm() == base::Duration())))
    return std::nullopt;
  Problem problem = Claim(stop);
  if (!problem && renewing) slow_paths_.Increment();
  if (!problem || problem->code != kConflict) return problem;

  // A conflict means that another candidate wrote first, which is no error. Read the new holder.
  auto winner = client_.Get(RequestOptions(stop));
  if (!winner) return winner.error();
  Observe(std::move(*winner));
  return std::nullopt;
}

Elector::Problem Elector::Claim(const std::stop_token& stop) {
  const base::TimePoint sent = clock_.Now();
  const base::TimePoint deadline = sent + LongestTerm();
  LeaseRecord record =
      ClaimedRecord(lease_ ? &record_ : nullptr, identity_, settings_.lease_duration, clock_);
  const net::CallOptions options = RequestOptions(stop);
  may_hold_ = true;
  // They outlast a deleted Lease, so that a paused plugin stays paused.
  Annotations annotations = status().annotations;
  if (listener_ != nullptr) listener_->BeforeWrite(annotations);
  annotations.erase(kReservedAnnotation);
  if (also_held_ ? also_held_->should_reserve(lease_ && IsReserved(*lease_, own_lease_))
                 : annotations.contains(kLayoutAnnotation)) {
    Reserve(own_lease_, record, annotations);
  }
  auto written = lease_ ? client_.Update(lease_->With(annotations), record, options)
                        : client_.Create(record, annotations, options);
  if (!written) return written.error();
  Observe(std::move(*written));
  // Count from the send time: other candidates may have seen the write long before its reply came.
  if (record_.holder == identity_) ExtendOrBeginTerm(deadline);
  return std::nullopt;
}

void Elector::Observe(Lease lease) {
  const LeaseRecord previous = std::exchange(record_, RecordFor(lease, own_lease_));
  lease_ = std::move(lease);
  if (record_ != previous) expiry_ = clock_.Now() + record_.duration;
  may_hold_ = record_.holder == identity_;
  Annotations annotations = lease_->annotations();
  if (listener_ != nullptr) listener_->OnSeen(annotations);
  {
    const base::MutexLock lock(mutex_);
    status_.holder = record_.holder;
    status_.annotations = std::move(annotations);
    held_ = may_hold_ ? lease_ : std::nullopt;
  }
  if (may_hold_ || record_.holder == previous.holder) return;
  if (term_) {
    EndTerm();
    log_.Warn("lost leadership: the Lease no longer names this host", {{"holder", record_.holder}});
  } else if (!record_.holder.empty()) {
    log_.Info("standing by", {{"holder", record_.holder}});
  }
}

void Elector::ExtendOrBeginTerm(base::TimePoint deadline) {
  if (term_ && term_->Extend(deadline)) return;
  EndOverdueTerm();
  if (!contending_ || clock_.Now() >= deadline) return;
  term_ = std::make_shared<Term>(clock_, deadline);
  leading_.Set(1);
  log_.Info("acquired leadership", {{"identity", identity_}});
  on_elected_(term_);
}

void Elector::EndOverdueTerm() {
  if (!term_ || term_->MayWrite()) return;
  EndTerm();
  log_.Warn("lost leadership: the Lease was not renewed within renewDeadline");
}

void Elector::EndTerm() {
  if (term_) std::exchange(term_, nullptr)->End();
  leading_.Set(0);
}

void Elector::StandBy(const std::stop_token& stop) {
  if (lease_ && clock_.Now() >= next_watch_ && Watch(*lease_, stop)) return;
  const base::Duration period =
      base::RandomBetween(settings_.retry_period, settings_.retry_period * 11 / 5);
  clock_.SleepFor(std::clamp(expiry_ - clock_.Now(), base::Duration::zero(), period), stop);
}

// Returns before the Lease can expire, and as soon as it is released. False if the watch failed or
// ended early, so that the caller must poll.
bool Elector::Watch(const Lease& from, const std::stop_token& stop) {
  const base::TimePoint start = clock_.Now();
  const seconds span = std::min(std::chrono::floor<seconds>(expiry_ - start), kLongestWatch);
  if (span < seconds(1)) return false;
  const net::CallOptions options{.timeout = span + seconds(1), .cancel = stop};
  bool cut_short = false;
  const bool clean = client_.Watch(from, span, options, [&](Lease lease) {
    Observe(std::move(lease));
    cut_short = !HeldByAnother() || expiry_ < start + span;
    return !cut_short;
  });
  if (clean && (cut_short || clock_.Now() - start >= base::Duration(span) / 2)) {
    watch_backoff_ = {};
    return true;
  }
  next_watch_ = clock_.Now() + watch_backoff_;
  watch_backoff_ =
      std::min<base::Duration>(2 * watch_backoff_ + settings_.retry_period, kLongestWatchBackoff);
  return false;
}

void Elector::Release(base::Duration timeout) {
  EndTerm();
  const base::TimePoint deadline = clock_.Now() + timeout;
  const auto options = [&] { return net::CallOptions{.timeout = deadline - clock_.Now()}; };
  // A cancelled renewal may still be applied between the read and the write.
  constexpr int kTries = 3;
  for (int tries = 1; may_hold_; ++tries) {
    auto result = client_.Get(options());
    if (result) {
      Observe(*result);
      if (!may_hold_) return;
      result = WriteRelease(*result, options());
    }
    if (result) {
      Observe(*result);
      log_.Info("released the Lease");
      return;
    }
    if (result.error().code != kConflict || tries == kTries) {
      log_.Warn("cannot release the Lease; it will expire", {{"error", result.error().message}});
      return;
    }
  }
}

LeaseResult Elector::WriteRelease(const Lease& current, const net::CallOptions& options) {
  LeaseRecord record = ReleasedRecord(record_, clock_);
  Annotations annotations = current.annotations();
  if (IsReserved(current, own_lease_)) {
    record.duration = record_.duration;
    Reserve(own_lease_, record, annotations);
  }
  return client_.Update(current.With(annotations), record, options);
}

LeaderStatus Elector::status() const {
  const base::MutexLock lock(mutex_);
  return status_;
}

std::optional<Lease> Elector::held() const {
  const base::MutexLock lock(mutex_);
  return held_;
}

void Elector::Report(const Problem& problem) {
  const std::string message = problem ? problem->message : "";
  base::MutexLock lock(mutex_);
  const bool was_healthy = std::exchange(status_.problem, message).empty();
  lock.unlock();
  if (!problem) {
    if (!was_healthy) log_.Info("the Lease can be used again");
  } else if (was_healthy || clock_.Now() >= next_warning_) {
    next_warning_ = clock_.Now() + kWarningPeriod;
    log_.Warn("cannot use the Lease", {{"error", message}});
  }
}

base::Duration Elector::LongestTerm() const {
  return limit_ ? std::min(settings_.renew_deadline, limit_()) : settings_.renew_deadline;
}

bool Elector::HeldByAnother() const {
  return !record_.holder.empty() && record_.holder != identity_ && clock_.Now() < expiry_;
}

net::CallOptions Elector::RequestOptions(const std::stop_token& stop) const {
  base::Duration timeout = std::max<base::Duration>(settings_.renew_deadline / 2, seconds(1));
  if (term_) timeout = std::min(timeout, term_->Remaining());
  return {.timeout = timeout, .cancel = stop};
}

}  // namespace davit::election

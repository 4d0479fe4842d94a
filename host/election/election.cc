#include "host/election/election.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "host/base/liveness.h"
#include "host/election/edit_watch.h"
#include "host/election/reservation.h"
#include "host/os/thread.h"

namespace davit::election {
namespace {

class RunningElection final : public Election {
 public:
  RunningElection(const std::shared_ptr<kube::Api>& api, const Settings& settings,
                  std::string identity, std::shared_ptr<observe::MetricSet> metrics,
                  OnElected on_elected, AnnotationListener* listener = nullptr,
                  Elector::Limit limit = {}, std::optional<Elector::AlsoHeld> also_held = {})
      : elector_(
            api, base::SystemClock(), settings, std::move(identity), std::move(metrics),
            [this, on_elected = std::move(on_elected)](std::shared_ptr<const Term> term) {
              on_elected(std::move(term));
              if (edits_) edits_->OnElected();
            },
            std::move(limit), listener, std::move(also_held)),
        edits_(listener == nullptr
                   ? nullptr
                   : std::make_unique<EditWatch>(
                         LeaseClient(api, settings.name_space, settings.name), elector_)),
        thread_(os::StartThread("election", [this](const std::stop_token& stop) {
          const base::MonitoredLoop loop("leader election");
          while (!stop.stop_requested()) elector_.Step(stop);
        })) {}

  LeaderStatus status() const override { return elector_.status(); }
  void RenewNow() override { elector_.RenewNow(); }
  void StopContending() override { elector_.StopContending(); }

  void Release(base::Duration timeout) override {
    thread_ = {};
    elector_.Release(timeout);
  }

 private:
  Elector elector_;
  const std::unique_ptr<EditWatch> edits_;
  std::jthread thread_;
};

// Contends for its own Lease only while it holds the other, and no term outlasts that one's.
class TwoLeaseElection final : public Election, private AnnotationListener {
 public:
  TwoLeaseElection(const std::shared_ptr<kube::Api>& api, const Settings& settings,
                   const std::string& identity, const std::shared_ptr<observe::MetricSet>& metrics,
                   OnElected on_elected, AnnotationListener& listener)
      : first_name_(settings.Leases().front()),
        listener_(listener),
        // Its metrics are not exported, since holding it alone is not leading.
        first_(api, Named(settings, first_name_), identity, std::make_shared<observe::MetricSet>(),
               std::bind_front(&TwoLeaseElection::OnFirstTerm, this), nullptr, {},
               Elector::AlsoHeld{settings.Leases().back(),
                                 std::bind_front(&TwoLeaseElection::ShouldReserveFirst, this)}),
        own_(api, settings, identity, metrics, std::move(on_elected), this,
             std::bind_front(&TwoLeaseElection::FirstRemaining, this)) {}

  LeaderStatus status() const override {
    LeaderStatus status = own_.status();
    const LeaderStatus first = first_.status();
    if (status.problem.empty()) status.problem = first.problem;
    if (status.problem.empty() && first.holder != status.holder && first.holder != first.identity) {
      status.problem = fmt::format("it also needs the Lease {}/{}, whose holder is \"{}\"",
                                   first_name_.name_space, first_name_.name, first.holder);
    }
    return status;
  }

  void RenewNow() override {
    first_.RenewNow();
    own_.RenewNow();
  }

  void StopContending() override {
    first_.StopContending();
    own_.StopContending();
  }

  // In this order, a standby has the first by the time that it sees the second released.
  void Release(base::Duration timeout) override {
    first_.Release(timeout / 2);
    own_.Release(timeout / 2);
  }

 private:
  static Settings Named(Settings settings, const LeaseName& lease) {
    settings.name = lease.name;
    settings.name_space = lease.name_space;
    return settings;
  }

  void OnSeen(const Annotations& annotations) override {
    has_layout_ = annotations.contains(kLayoutAnnotation);
    listener_.OnSeen(annotations);
  }

  void BeforeWrite(Annotations& annotations) override {
    listener_.BeforeWrite(annotations);
    const base::MutexLock lock(mutex_);
    wrote_own_ = true;
  }

  void OnFirstTerm(std::shared_ptr<const Term> term) {
    const base::MutexLock lock(mutex_);
    first_term_ = std::move(term);
    wrote_own_ = false;
  }

  base::Duration FirstRemaining() {
    const base::MutexLock lock(mutex_);
    return first_term_ ? first_term_->Remaining() : base::Duration();
  }

  // A host ends the reservation only once it has read its own Lease within this term.
  bool ShouldReserveFirst(bool is_reserved) {
    const base::MutexLock lock(mutex_);
    return has_layout_ || (is_reserved && !(wrote_own_ && first_term_ && first_term_->MayWrite()));
  }

  const LeaseName first_name_;
  AnnotationListener& listener_;
  std::atomic<bool> has_layout_ = false;
  base::Mutex mutex_;
  bool wrote_own_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<const Term> first_term_ GUARDED_BY(mutex_);
  RunningElection first_;
  RunningElection own_;
};

}  // namespace

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string NewIdentity() {
  std::random_device random;
  return fmt::format("{}_{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", HostName(), random(),
                     random() & 0xffffU, random() & 0xfffU, (random() & 0x3fffU) | 0x8000U,
                     random() & 0xffffU, random());
}

std::unique_ptr<Election> Election::Start(std::shared_ptr<kube::Api> api, Settings settings,
                                          std::string identity,
                                          std::shared_ptr<observe::MetricSet> metrics,
                                          OnElected on_elected, AnnotationListener& listener) {
  if (settings.Leases().size() > 1) {
    return std::make_unique<TwoLeaseElection>(api, settings, identity, metrics,
                                              std::move(on_elected), listener);
  }
  return std::make_unique<RunningElection>(api, settings, std::move(identity), std::move(metrics),
                                           std::move(on_elected), &listener);
}

}  // namespace davit::election

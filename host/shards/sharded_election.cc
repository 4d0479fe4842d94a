#include "host/shards/sharded_election.h"

#include <algorithm>
#include <ranges>

#include "host/base/liveness.h"
#include "host/election/reservation.h"
#include "host/os/thread.h"

namespace davit::shards {
namespace {

// Nothing unless the replicas are known, and agree.
std::optional<std::string> CommandObeyedByAll(const View& view, const std::string& identity) {
  const auto own = view.replicas.find(identity);
  if (own == view.replicas.end()) return std::nullopt;
  const std::string& command = own->second->obeyed_command;
  const auto agrees = [&](const auto& entry) { return entry.second->obeyed_command == command; };
  return std::ranges::all_of(view.replicas, agrees) ? std::optional(command) : std::nullopt;
}

}  // namespace

ShardedElection::ShardedElection(Dependencies dependencies)
    : dependencies_(std::move(dependencies)),
      registry_(dependencies_.registry),
      publisher_(dependencies_.cluster.clock) {
  const Cluster& cluster = dependencies_.cluster;
  const auto on_elected = [this](const std::shared_ptr<const election::Term>& term) {
    publisher_.OnElected(term);
    registry_.SetTerm(term);
    wakeup_.Signal();
  };
  // OnSeen starts the thread, which needs `election_`.
  const base::MutexLock lock(mutex_);
  election_ = Election::Start(cluster.api, cluster.settings, cluster.identity,
                              dependencies_.metrics, on_elected, *this);
}

ShardedElection::~ShardedElection() { StopThread(); }

void ShardedElection::StopContending() {
  election_->StopContending();
  const base::MutexLock lock(mutex_);
  input_.leaving = true;
  wakeup_.Signal();
}

void ShardedElection::Release(base::Duration timeout) {
  const base::Clock& clock = dependencies_.cluster.clock;
  const base::TimePoint deadline = clock.Now() + timeout;
  base::MutexLock lock(mutex_);
  const bool has_thread = thread_.joinable();
  lock.unlock();
  wakeup_.Signal();
  if (has_thread) thread_ended_.Wait(timeout / 2);
  StopThread();
  election_->Release(deadline - clock.Now());
  if (replica_) replica_->Finish(deadline - clock.Now());
}

void ShardedElection::PublishLayout() {
  Layout next = publisher_.Next(ConfiguredLayout(registry_));
  base::MutexLock lock(mutex_);
  const bool is_new = std::exchange(next_layout_, next) != next;
  lock.unlock();
  if (is_new && next != publisher_.published() && publisher_.leading()) RenewNow();
}

Status ShardedElection::shard_status() const {
  const Layout configured = ConfiguredLayout(registry_);
  const Layout published = publisher_.published();
  const base::MutexLock lock(mutex_);
  return StatusOf(configured, published, report_);
}

void ShardedElection::OnSeen(const election::Annotations& annotations) {
  dependencies_.commands.OnSeen(annotations);
  const Layout layout = LayoutIn(annotations);
  const auto plugins = std::views::keys(layout);
  registry_.SetSharded({plugins.begin(), plugins.end()});
  publisher_.OnSeen(layout);

  const base::MutexLock lock(mutex_);
  input_.main_seen = true;
  if (std::exchange(annotations_, annotations) != annotations) input_.main_edited = true;
  wakeup_.Signal();
  if (layout.empty() || thread_.joinable() || input_.leaving) return;
  if (auto thread = os::TryStartThread("shards", std::bind_front(&ShardedElection::Run, this))) {
    thread_ = std::move(*thread);
  } else {
    report_.problem = thread.error().message;
  }
}

void ShardedElection::BeforeWrite(election::Annotations& annotations) {
  const auto command = annotations.find(dependencies_.last_command_annotation);
  base::MutexLock lock(mutex_);
  const bool obeyed = command == annotations.end() || command->second == obeyed_by_all_;
  lock.unlock();
  if (obeyed || !annotations.contains(election::kLayoutAnnotation)) {
    dependencies_.commands.BeforeWrite(annotations);
  }
  const Layout next = publisher_.Next(ConfiguredLayout(registry_));
  annotations.erase(election::kLayoutAnnotation);
  if (!next.empty()) annotations[election::kLayoutAnnotation] = FormatLayout(next);
}

void ShardedElection::Run(const std::stop_token& stop) {
  const base::MonitoredLoop loop("the election of shards");
  const std::stop_callback on_stop(stop, [this] { wakeup_.Signal(); });
  while (!stop.stop_requested()) {
    Replica::Input input = TakeInput();
    const bool stopping = input.leaving;
    input.leaving = stopping || publisher_.published().empty();
    if (!replica_ && !input.leaving) {
      replica_.emplace(dependencies_.cluster, registry_, publisher_, *dependencies_.metrics,
                       wakeup_);
    }
    const base::Duration pause = replica_ ? replica_->Step(input, stop) : base::Duration::max();
    const bool has_left = input.leaving && (!replica_ || replica_->HasLeft());
    if (has_left && !stopping) replica_.reset();
    SetReport(replica_ ? replica_->report() : Replica::Report());
    if (has_left && stopping) break;
    PublishLayout();
    wakeup_.Wait(pause);
  }
  thread_ended_.Signal();
}

Replica::Input ShardedElection::TakeInput() {
  const base::Duration longest_drain = dependencies_.longest_drain();
  const base::MutexLock lock(mutex_);
  Replica::Input input = std::exchange(input_, {.leaving = input_.leaving});
  const auto command = annotations_.find(dependencies_.last_command_annotation);
  if (command != annotations_.end()) input.obeyed_command = command->second;
  input.longest_drain = longest_drain;
  return input;
}

void ShardedElection::SetReport(Replica::Report report) {
  const auto obeyed = CommandObeyedByAll(report.view, dependencies_.cluster.identity);
  base::MutexLock lock(mutex_);
  if (report.problem.empty() != report_.problem.empty()) {
    if (report.problem.empty()) {
      observe::Logger().Info("shards can be taken again");
    } else {
      observe::Logger().Warn("cannot take shards", {{"error", report.problem}});
    }
  }
  // A newcomer begins no term until it has seen a renewal.
  const bool has_newcomer =
      std::ranges::any_of(report.view.replicas, [&](const auto& entry) REQUIRES(mutex_) {
        return !report_.view.replicas.contains(entry.first);
      });
  const bool confirms = obeyed && std::exchange(obeyed_by_all_, *obeyed) != *obeyed;
  report_ = std::move(report);
  lock.unlock();
  if ((has_newcomer || confirms) && publisher_.leading()) RenewNow();
}

void ShardedElection::StopThread() {
  base::MutexLock lock(mutex_);
  input_.leaving = true;
  const std::jthread thread = std::move(thread_);
  lock.unlock();
}

}  // namespace davit::shards

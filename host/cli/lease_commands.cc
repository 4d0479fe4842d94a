// pause, resume, reconcile and log-level.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "davit/times.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/election/lease_client.h"
#include "host/election/reservation.h"
#include "host/kube/connection.h"
#include "host/manager/commands.h"

namespace davit::cli {
namespace {

using namespace std::chrono_literals;
using election::Annotations;
using election::Lease;

constexpr base::Duration kPollPeriod = 100ms;
constexpr const char* kElectionAdvice =
    "commands go through that Lease, so they need leader election to be on";

Time WallNow() { return std::chrono::floor<Time::duration>(base::SystemClock().WallNow()); }

std::int64_t NumberAt(Annotations annotations, const char* name) {
  return base::ParseNumber<std::int32_t>(annotations[name]).value_or(0);
}

std::vector<std::string> PluginsOf(const Lease& lease) {
  const std::string list = lease.annotations()[manager::kPluginNames];
  std::vector<std::string> names;
  for (const auto name : std::views::split(list, ',')) names.emplace_back(name.begin(), name.end());
  return names;
}

// Sends one command to the hosts of a Lease. Its functions throw base::StatusError.
class Sender {
 public:
  using Edit = std::function<void(Annotations&, std::int64_t number)>;

  explicit Sender(const LeaseArguments& arguments) : plugin_(arguments.plugin) {
    observe::SetLogLevel(observe::LogLevel::kWarn);
    const auto connection = kube::Connection::Open({arguments.kubeconfig, arguments.context});
    const std::string name_space =
        arguments.name_space.empty() ? connection->default_namespace() : arguments.name_space;
    lease_name_ = {arguments.lease, name_space};
    name_ = name_space + "/" + arguments.lease;
    if (!IsDnsLabel(name_space) || !IsDnsSubdomain(arguments.lease)) {
      throw base::InvalidInput(base::Quote(name_) + " is not the namespace and name of a Lease");
    }
    client_.emplace(connection->NewApi(std::make_shared<observe::MetricSet>()), name_space,
                    arguments.lease);
  }

  // Throws unless the plugin is the leader's, or the Lease has the annotation `removed`.
  Lease CheckLease(const std::string& removed = {}) {
    // A handover leaves the Lease empty for a moment, and a new plugin shows at the next renewal.
    const base::TimePoint deadline = clock_.Now() + 3s;
    const Lease first = Get();
    for (Lease lease = first;; lease = Get()) {
      const std::optional<base::Error> obstacle = ObstacleIn(lease, removed);
      if (!obstacle) return lease;
      if (lease.record() != first.record() || clock_.Now() >= deadline)
        throw base::StatusError(*obstacle);
      clock_.SleepFor(kPollPeriod, {});
    }
  }

  // Prints `effect` once the leader has confirmed.
  void Send(const Edit& edit, const std::string& effect) {
    std::int64_t number = 0;
    const auto edited = client_->EditAnnotations(
        [&](Annotations& annotations) {
          number = std::max(NumberAt(annotations, manager::kLastCommand),
                            NumberAt(annotations, manager::kConfirmedCommand)) +
                   1;
          annotations[manager::kLastCommand] = std::to_string(number);
          edit(annotations, number);
        },
        {});
    if (!edited) Fail(edited.error().message);
    // Long enough for a standby to take over from a leader that has died.
    const base::Duration patience =
        std::min<base::Duration>(RecordFor(*edited, lease_name_).duration + 5s, 5min);
    const base::TimePoint deadline = clock_.Now() + patience;
    while (clock_.Now() < deadline) {
      const auto lease = client_->Get({.timeout = 5s});
      if (lease && NumberAt(lease->annotations(), manager::kConfirmedCommand) >= number) {
        const bool sharded = lease->annotations().contains(election::kLayoutAnnotation);
        return Print(fmt::format("{} The leader {} has confirmed it{}.\n", effect,
                                 base::Printable(lease->record().holder),
                                 sharded ? " for every replica" : ""));
      }
      clock_.SleepFor(kPollPeriod, {});
    }
    Fail(fmt::format(
        "no leader has confirmed within {}. The command stays on the Lease {}, for the next "
        "leader. A host with leader election off, or of an older version, ignores it.",
        FormatDuration(patience), name_));
  }

 private:
  [[noreturn]] static void Fail(const std::string& message) {
    throw base::StatusError(base::Failed(message));
  }

  Lease Get() {
    auto lease = client_->Get({});
    if (lease) return std::move(*lease);
    if (lease.error().code != 404)
      Fail(lease.error().message + "; the Lease is chosen with -n and --lease");
    Fail(fmt::format("there is no Lease {}; check -n and --lease; {}", name_, kElectionAdvice));
  }

  std::optional<base::Error> ObstacleIn(const Lease& lease, const std::string& removed) const {
    const election::LeaseRecord record = RecordFor(lease, lease_name_);
    const auto renewed = ParseTime(record.renew_time);
    if (record.holder.empty() || (renewed && *renewed + record.duration + 10min < WallNow())) {
      return base::Failed(
          fmt::format("no running host holds the Lease {}; {}", name_, kElectionAdvice));
    }
    const Annotations annotations = lease.annotations();
    if (!annotations.contains(manager::kPluginNames)) {
      return base::Failed(fmt::format(
          "the holder of the Lease {} takes no commands: it is an older Davit, or another program",
          name_));
    }
    const std::vector<std::string> known = PluginsOf(lease);
    if (std::ranges::count(known, plugin_) != 0 || annotations.contains(removed))
      return std::nullopt;
    return base::Invalid(fmt::format("unknown plugin {}; the leader has: {}", base::Quote(plugin_),
                                     known.empty() ? "none" : base::Join(known)));
  }

  const base::Clock& clock_ = base::SystemClock();
  const std::string plugin_;
  election::LeaseName lease_name_;
  std::string name_;
  std::optional<election::LeaseClient> client_;
};

std::string AnnotationOf(std::string_view prefix, const std::string& name) {
  return std::string(prefix) + name;
}

int Remove(const LeaseArguments& arguments, std::string_view prefix, const std::string& effect) {
  const std::string annotation = AnnotationOf(prefix, arguments.plugin);
  Sender sender(arguments);
  sender.CheckLease(annotation);
  sender.Send([&](Annotations& all, std::int64_t /*number*/) { all.erase(annotation); }, effect);
  return 0;
}

}  // namespace

int Pause(const LeaseArguments& arguments) {
  Sender sender(arguments);
  sender.CheckLease();
  sender.Send(
      [&](Annotations& all, std::int64_t /*number*/) {
        all.emplace(AnnotationOf(manager::kPausedPrefix, arguments.plugin), FormatTime(WallNow()));
      },
      arguments.plugin + " is paused.");
  return 0;
}

int Resume(const LeaseArguments& arguments) {
  return Remove(arguments, manager::kPausedPrefix, arguments.plugin + " is resumed.");
}

int Reconcile(const LeaseArguments& arguments) {
  const std::string& key = arguments.key;
  if (key.size() > plugin::Controller::kMaxKeyBytes || !base::IsUtf8(key)) {
    throw base::InvalidInput(
        fmt::format("a key is at most {} bytes of UTF-8", plugin::Controller::kMaxKeyBytes));
  }
  Sender sender(arguments);
  const bool paused = sender.CheckLease().annotations().contains(
      AnnotationOf(manager::kPausedPrefix, arguments.plugin));
  sender.Send(
      [&](Annotations& all, std::int64_t number) {
        all[AnnotationOf(manager::kReconcilePrefix, std::to_string(number))] =
            arguments.plugin + (key.empty() ? "" : " " + key);
      },
      fmt::format("{} is queued for {}{}.", key.empty() ? "Every key" : base::Printable(key),
                  arguments.plugin, paused ? ", which is paused" : ""));
  return 0;
}

int SetLogLevel(const LeaseArguments& arguments) {
  if (arguments.level == "default") {
    if (!arguments.duration.empty())
      throw base::InvalidInput("--for needs a level other than default");
    return Remove(arguments, manager::kLogLevelPrefix,
                  arguments.plugin + " logs at its configured level.");
  }
  std::string value = arguments.level;
  if (!arguments.duration.empty()) {
    const auto duration = ParseDuration(arguments.duration);
    if (!duration || *duration < 1s) {
      throw base::InvalidInput("--for: expected a duration of at least 1s, such as 10m, found " +
                               base::Quote(arguments.duration));
    }
    value.append(manager::kUntil)
        .append(FormatTime(WallNow() + std::chrono::ceil<Time::duration>(*duration) + 1s));
  }
  Sender sender(arguments);
  sender.CheckLease();
  sender.Send(
      [&](Annotations& all, std::int64_t /*number*/) {
        all[AnnotationOf(manager::kLogLevelPrefix, arguments.plugin)] = value;
      },
      fmt::format("{} logs at the level {}.", arguments.plugin, value));
  return 0;
}

}  // namespace davit::cli

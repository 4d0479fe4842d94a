// Keeps the DaemonSet node-ca, and reports on it. See docs/plugins/nodeca-daemon.md.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "davit/davit.h"
#include "plugins/nodeca-daemon/conditions.h"
#include "plugins/nodeca-daemon/daemon_set.h"
#include "plugins/nodeca-daemon/settings.h"
#include "plugins/nodeca-daemon/status_reporter.h"

namespace nodeca {
namespace {

using Clock = std::chrono::steady_clock;

// Caps the retry delay. Some fixes, such as creating the missing namespace, cause no watch event,
// and the backoff alone would grow to many minutes.
constexpr std::chrono::seconds kLongestRetryDelay(30);

Settings Checked(Settings settings) {
  const StatusResource& status = settings.status_resource;
  if (!davit::IsDnsLabel(settings.ns)) {
    throw davit::InvalidSetting("namespace", "is not a namespace's name");
  }
  if (!status.ns.empty() && !davit::IsDnsLabel(status.ns)) {
    throw davit::InvalidSetting("statusResource.namespace", "is not a namespace's name");
  }
  if (!davit::IsDnsSubdomain(status.name)) {
    throw davit::InvalidSetting("statusResource.name", "is not an object's name");
  }
  if (settings.degraded_after.count() < 0) {
    throw davit::InvalidSetting("degradedAfter", "must not be negative");
  }
  return settings;
}

class NodecaDaemon : public davit::Plugin {
 public:
  using Settings = nodeca::Settings;

  NodecaDaemon(davit::Setup& setup, Settings settings)
      : settings_(Checked(std::move(settings))),
        key_(settings_.ns, kName),
        daemon_sets_(setup.AddWatch<api::DaemonSet>()
                         .InNamespace(settings_.ns)
                         .Fields({"spec.selector", "spec.updateStrategy", "spec.template"})),
        reporter_(setup, settings_.status_resource) {
    setup.Allow(davit::kDaemonSets, {"apply", "patch"}, {.ns = settings_.ns, .names = {kName}});
    setup.AllowEvents(settings_.ns);
    if (settings_.image.empty()) {
      setup.LogInfo(
          "image is not set, so davit run needs OPERATOR_IMAGE or IMAGE in its environment");
    }
    const davit::Mapping one_key = davit::ToKey(key_);
    controller_ =
        setup.AddController("NodeCADaemonController", this, &NodecaDaemon::Reconcile)
            .StartsWith(key_)
            .Watches(daemon_sets_.watch(), one_key)
            .Watches(setup.AddWatch(davit::kServices).InNamespace(settings_.ns).Fields({}), one_key)
            .Watches(reporter_.watch(), one_key);
  }

  void Start(davit::Client& /*client*/) override {
    for (const char* variable : {"OPERATOR_IMAGE", "IMAGE"}) {
      const char* value = std::getenv(variable);
      if (settings_.image.empty() && value != nullptr) settings_.image = value;
    }
    if (settings_.image.empty()) {
      throw davit::InvalidSetting("image", "is required unless OPERATOR_IMAGE or IMAGE is set");
    }
    wanted_ = WantedDaemonSet(settings_);
  }

  void OnLeading(davit::Client& /*client*/) override { new_term_ = true; }

 private:
  void Reconcile(davit::Client& client, const davit::Request& /*request*/) {
    const Observed observed = Observe(client);
    const std::optional<std::string> error = Apply(client, observed);
    const bool degraded = TrackFailure(client, error.has_value());
    reporter_.Report(client, {Available(observed), Progressing(observed),
                              Degraded(degraded ? error : std::nullopt)});
    if (error || observed.read_error) throw davit::Error(error ? *error : *observed.read_error);
  }

  Observed Observe(const davit::Client& client) const {
    try {
      return {.daemon_set = client.Get(daemon_sets_.watch(), key_)};
    } catch (const davit::Error& error) {
      return {.read_error = error.what()};
    }
  }

  // Gives the error's text if it fails.
  std::optional<std::string> Apply(const davit::Client& client, const Observed& observed) const {
    const std::optional<davit::Object>& actual = observed.daemon_set;
    const bool creates = !actual && !observed.read_error;
    try {
      if (actual) RepairVolumes(client, *actual);
      const davit::KeptChild kept = daemon_sets_.KeepUnowned(client, actual, wanted_);
      if (kept.changed) {
        client.RecordEvent(kept.object, creates ? "DaemonSetCreated" : "DaemonSetUpdated",
                           std::string(creates ? "Created" : "Updated") +
                               " the DaemonSet node-ca with the image " + settings_.image);
      }
      return std::nullopt;
    } catch (const davit::NotLeader&) {
      throw;  // Lost leadership is not a fault of the DaemonSet.
    } catch (const davit::Error& error) {
      client.RecordWarning(actual.value_or(davit::Object(davit::kDaemonSets, wanted_)),
                           creates ? "DaemonSetCreateFailed" : "DaemonSetUpdateFailed",
                           error.what());
      return error.what();
    }
  }

  void RepairVolumes(const davit::Client& client, const davit::Object& actual) const {
    davit::Json repairs = VolumeRepairs(actual.raw(), wanted_);
    if (repairs.empty()) return;
    client.Patch(actual, std::move(repairs), {.type = davit::PatchType::kJson});
  }

  // Whether applies have failed for long enough to report Degraded.
  bool TrackFailure(const davit::Client& client, bool failed) {
    if (new_term_.exchange(false) || !failed) failing_since_.reset();
    if (!failed) return false;
    if (!failing_since_) failing_since_ = Clock::now();
    const davit::Duration grace = settings_.degraded_after - (Clock::now() - *failing_since_);
    const bool overdue = grace.count() <= 0;
    client.Enqueue(
        controller_, key_,
        overdue ? kLongestRetryDelay : std::min<davit::Duration>(grace, kLongestRetryDelay));
    // A new leader does not know when the failures began, so it keeps an existing Degraded.
    return overdue || reporter_.IsDegraded(client);
  }

  Settings settings_;
  const davit::Key key_;
  const davit::Children daemon_sets_;
  const StatusReporter reporter_;
  davit::Controller controller_;
  davit::Json wanted_;
  std::atomic<bool> new_term_ = false;
  // Only reconciles use it, and with one key no two of them overlap.
  std::optional<Clock::time_point> failing_since_;
};

}  // namespace
}  // namespace nodeca

DAVIT_PLUGIN(nodeca::NodecaDaemon, "nodeca-daemon", "0.1.0",
             "Keeps the DaemonSet that puts registry CAs on every Node.");

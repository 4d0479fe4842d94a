// Keeps the gauge pod_census_pods{phase} equal to the number of Pods in each phase.
#include <davit/davit.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace {

class PodCensus : public davit::Plugin {
 public:
  struct Settings {
    bool whole = false;

    void Declare(davit::Schema& schema) {
      schema.Add("whole", whole,
                 "Cache whole Pods, not only labels, owners, the Node's name and the phase.");
    }
  };

  PodCensus(davit::Setup& setup, const Settings& settings)
      : pods_(WatchPods(setup, settings)),
        gauge_(setup.AddGauge("pod_census_pods", "Pods by phase.", {"phase"})) {
    // With one key for all Pods, a burst of changes folds into one reconcile.
    const davit::Key key = "census";
    setup.AddController("pod-census", this, &PodCensus::Reconcile)
        .Watches(pods_, davit::ToKey(key))
        .StartsWith(key);
  }

  // A standby's figures would go stale, and be added to the leader's by a sum over hosts.
  void OnNotLeading(davit::Client& client) override {
    for (const char* phase : kPhases) gauge_.Remove(client, {phase});
  }

 private:
  static constexpr std::array kPhases = {"Pending", "Running", "Succeeded", "Failed", "Unknown"};

  static davit::Watch WatchPods(davit::Setup& setup, const Settings& settings) {
    davit::WatchBuilder pods =
        setup.AddWatch(davit::kPods).Index("phase", "status.phase").Changes({"status.phase"});
    if (!settings.whole) {
      pods.Fields({"metadata.labels", "metadata.ownerReferences", "spec.nodeName", "status.phase"});
    }
    return pods;
  }

  void Reconcile(davit::Client& client, const davit::Request& /*request*/) const {
    // The counts come from the index, so no Pod is read.
    davit::Counts counts = client.Count(pods_, "phase");
    // "Unknown" also takes Pods with no phase, or with one that is not listed here.
    int64_t unknown = counts.total;
    for (const std::string_view phase : kPhases) {
      const int64_t pods = phase == "Unknown" ? unknown : counts.by_value[std::string(phase)];
      gauge_.Set(client, static_cast<double>(pods), {phase});
      unknown -= pods;
    }
  }

  davit::Watch pods_;
  davit::Gauge gauge_;
};

}  // namespace

DAVIT_PLUGIN(PodCensus, "pod-census", "0.1.0", "Counts Pods by phase.");

// Reconciles ConfigMaps, and logs the moments that the benchmark times.
#include <davit/davit.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

namespace {

class Probe : public davit::Plugin {
 public:
  struct Settings {
    std::string selector;
    int work_ms = 0;
    int resync_ms = 0;
    std::string secret;

    void Declare(davit::Schema& schema) {
      schema.Add("selector", selector, "The label selector of the ConfigMaps.");
      schema.Add("workMs", work_ms, "How long a reconcile takes.");
      schema.Add("resyncMs", resync_ms, "The resync period, if any.");
      schema.Add("secret", secret, "A Secret in `default` to read when it starts to lead.");
    }
  };

  Probe(davit::Setup& setup, const Settings& settings)
      : settings_(settings), config_maps_(WatchConfigMaps(setup, settings)) {
    if (!settings.secret.empty()) {
      setup.Allow(davit::kSecrets, {"get"}, {.ns = "default", .names = {settings.secret}});
    }
    setup.AddController("probe", this, &Probe::Reconcile).For(config_maps_);
  }

  void OnLeading(davit::Client& client) override {
    if (!settings_.secret.empty() &&
        client.GetLive(davit::kSecrets, {"default", settings_.secret})) {
      client.LogInfo("read the Secret");
    }
  }

 private:
  static davit::Watch WatchConfigMaps(davit::Setup& setup, const Settings& settings) {
    davit::WatchBuilder watch = setup.AddWatch(davit::kConfigMaps)
                                    .LabelSelector(settings.selector)
                                    .Fields({"data"})
                                    .Changes({"data"});
    if (settings.resync_ms > 0) watch.Resync(std::chrono::milliseconds(settings.resync_ms));
    return watch;
  }

  void Reconcile(davit::Client& client, const davit::Request& request) {
    if (!has_run_.exchange(true)) client.LogInfo("first reconcile");
    const std::optional<davit::Object> object = client.Get(config_maps_, request.key);
    if (object && !object->At("data.edit").IsNull()) {
      client.LogInfo("saw " + object->At("data.edit").AsString());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(settings_.work_ms));
  }

  const Settings settings_;
  davit::Watch config_maps_;
  std::atomic<bool> has_run_ = false;
};

}  // namespace

DAVIT_PLUGIN(Probe, "bench-probe", "0.1.0", "Logs the moments that the benchmark times.");

// The loop that docs/sdk.md shows for a plugin's own thread.
#include <davit/davit.h>

#include <chrono>
#include <future>
#include <string>
#include <thread>

namespace {

class Heartbeat : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;

    void Declare(davit::Schema& schema) { schema.Add("namespace", ns, "Of the ConfigMap."); }
  };

  Heartbeat(davit::Setup& setup, const Settings& settings) : key_(settings.ns, "heartbeat") {
    setup.Allow(davit::kConfigMaps, {"apply"});
  }

  void Start(davit::Client& client) override {
    thread_ = std::thread([this, own = client.ForAnyThread(), stop = stop_.get_future()] {
      do {
        try {
          Work(own);
        } catch (const davit::Cancelled&) {
          own.LogDebug("cancelled");  // The plugin stops, or the Lease is lost.
        } catch (const davit::NotLeader&) {
          own.LogDebug("not leading");
        } catch (const std::exception& error) {
          own.LogWarn(error.what());
        }
      } while (stop.wait_for(period_) == std::future_status::timeout);
    });
  }

  void Stop(davit::Client& /*client*/) override {
    stop_.set_value();
    thread_.join();
  }

 private:
  void Work(const davit::Client& client) const {
    const davit::Json data = {{"time", davit::FormatMicroTime(davit::Now())}};
    client.Apply(davit::kConfigMaps, NewObject(davit::kConfigMaps, key_, {{"data", data}}));
  }

  const std::chrono::milliseconds period_{1};
  const davit::Key key_;
  std::promise<void> stop_;
  std::thread thread_;
};

}  // namespace

DAVIT_PLUGIN(Heartbeat, "heartbeat", "1", "Writes from a thread of its own.");

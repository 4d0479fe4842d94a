// Releases the secondary IP of each deleted VpcIpClaim. See docs/plugins/vip-release.md.

#include <optional>
#include <utility>

#include "davit/davit.h"
#include "plugins/vip-release/lifecycle_controller.h"
#include "plugins/vip-release/release_controller.h"
#include "plugins/vip-release/settings.h"

namespace vip_release {
namespace {

class VipRelease : public davit::Plugin {
 public:
  using Settings = vip_release::Settings;

  VipRelease(davit::Setup& setup, Settings settings)
      : settings_(std::move(settings)), release_(setup, settings_) {
    // So that `davit check` finds a malformed URL.
    BaseUrl("endpoint", settings_.endpoint);
    BaseUrl("metadataEndpoint", settings_.metadata_endpoint);
    setup.AllowEvents();
    if (settings_.manage_claims) lifecycle_.emplace(setup, settings_.finalizer);
  }

  void Start(davit::Client& client) override {
    release_.Start(client, settings_);
    if (client.dry_run()) {
      client.LogWarn(
          "dry run: nothing is released, and deleted claims that already have the finalizer will "
          "wait",
          {{"finalizer", kFinalizer}});
    }
  }

  void OnLeading(davit::Client& client) override { release_.ForgetPending(client); }
  void OnNotLeading(davit::Client& client) override { release_.ForgetPending(client); }

 private:
  const Settings settings_;
  ReleaseController release_;
  std::optional<LifecycleController> lifecycle_;
};

}  // namespace
}  // namespace vip_release

DAVIT_PLUGIN(vip_release::VipRelease, "vip-release", "0.1.0",
             "Releases the UCloud secondary IP of each deleted VpcIpClaim.");

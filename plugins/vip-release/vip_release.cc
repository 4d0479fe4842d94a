// Releases the secondary IP of each deleted VpcIpClaim. See docs/plugins/vip-release.md.

#include <optional>
#include <string>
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
    LogNeeds(setup);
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
  // Logs the environment variables and files that Start needs, since `davit check` reads neither.
  void LogNeeds(davit::Setup& setup) const {
    const auto needs = [&](const std::string& setting, const std::string& variables) {
      setup.LogInfo(setting + " is not set, so davit run needs " + variables +
                    " in its environment");
    };
    if (settings_.endpoint.empty()) needs("endpoint", "UCLOUD_API_ENDPOINT");
    if (!settings_.metadata_endpoint.empty()) return;
    if (settings_.region.empty()) needs("region", "UCLOUD_REGION_ID");
    if (settings_.project_id.empty()) needs("projectId", "UCLOUD_PROJECT_ID");
    if (settings_.credentials_dir.empty()) {
      needs("credentialsDir", "UCLOUD_API_PUBKEY and UCLOUD_API_PRIKEY");
    } else {
      setup.LogInfo("davit run needs the files publicKey and privateKey in " +
                    settings_.credentials_dir);
    }
  }

  const Settings settings_;
  ReleaseController release_;
  std::optional<LifecycleController> lifecycle_;
};

}  // namespace
}  // namespace vip_release

DAVIT_PLUGIN(vip_release::VipRelease, "vip-release", "0.1.0",
             "Releases the UCloud secondary IP of each deleted VpcIpClaim.");

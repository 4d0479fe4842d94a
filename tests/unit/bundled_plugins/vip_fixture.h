#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "tests/support/plugin_objects.h"

namespace davit::test {

inline constexpr ConstResource kClaimResource{"vpc.uk8s.ucloud.cn", "v1beta1", "vpcipclaims",
                                              "VpcIpClaim"};
inline constexpr const char* kIp = "10.9.0.7";

// vip-release on the fast level, with one claim, apps/web-0, whose address is kIp.
class VipFixture : public ::testing::Test {
 protected:
  VipFixture() { cloud_.WriteKeys(keys_.path()); }
  void TearDown() override { EXPECT_THAT(cloud_.violations(), ::testing::IsEmpty()); }

  // Begins anew, with an empty cluster. `changes` is a merge patch of the settings.
  void Load(const Json& changes = Json::Object()) {
    Json config = {{"endpoint", cloud_.url()},
                   {"region", UcloudStandIn::kRegion},
                   {"projectId", UcloudStandIn::kProjectId},
                   {"credentialsDir", keys_.path()}};
    rig_ = std::make_unique<testing::PluginRig>(
        testing::RigOptions{.path = DAVIT_VIP_RELEASE, .config = config.Merge(changes)});
    rig_->ServeHttp([this](const HttpRequest& request) { return AskCloud(request); });
  }

  HttpResponse AskCloud(const HttpRequest& request) {
    net::Request sent{request.method, request.url.substr(cloud_.url().size()), {}, request.body};
    for (const auto& [name, value] : request.headers) sent.headers.push_back({name, value});
    const auto response = cloud_.Answer(sent);
    if (!response) throw Unavailable("the cloud hung up");
    return {.status = response->status, .body = response->body};
  }

  void PutClaim(const Json& changes = Json::Object()) {
    cloud_.Allocate({.ip = kIp});
    rig_->Put(kClaimResource, NewClaim(key_.ns, key_.name, {.ip = kIp}).Merge(changes));
  }

  // Lets the plugin see the claim, deletes it, and gives how the reconciles after that ended.
  std::vector<testing::Outcome> PutAndDeleteClaim(const Json& changes = Json::Object()) {
    PutClaim(changes);
    rig_->Settle();
    rig_->TakeWrites();
    rig_->Delete(kClaimResource, key_);
    return rig_->Settle();
  }

  Json claim() const { return rig_->Get(kClaimResource, key_); }

  std::vector<std::string> TakeReasons() {
    std::vector<std::string> reasons;
    for (const testing::RecordedEvent& event : rig_->TakeEvents()) reasons.push_back(event.reason);
    return reasons;
  }

  const Key key_{"apps", "web-0"};
  UcloudStandIn cloud_;
  testing::TempDir keys_;
  std::unique_ptr<testing::PluginRig> rig_;
};

}  // namespace davit::test

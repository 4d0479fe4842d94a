#include <cstdlib>

#include "plugins/vip-release/ucloud_protocol.h"
#include "tests/unit/bundled_plugins/vip_fixture.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(UcloudProtocolTest, SignsTheUnencodedValuesInOrderAndLeavesEmptyOnesOut) {
  const vip_release::Parameters parameters = {
      {"Action", "DeleteSecondaryIp"}, {"Ip", "10.9.0.7"},    {"Mac", "52:54:00:AB:CD:EF"},
      {"ProjectId", "org-demo"},       {"Region", "cn-bj2"},  {"SubnetId", "subnet-a1"},
      {"VPCId", "uvnet-b2"},           {"Zone", "cn-bj2-02"}, {"ObjectId", ""}};

  EXPECT_EQ(
      vip_release::SignedForm(parameters, {"pub+key=", "example-private", ""}),
      "Action=DeleteSecondaryIp&Ip=10.9.0.7&Mac=52%3A54%3A00%3AAB%3ACD%3AEF&ProjectId=org-demo"
      "&PublicKey=pub%2Bkey%3D&Region=cn-bj2"
      "&Signature=0862e09a6323c946d05d0a452132fde0b9b36c17"
      "&SubnetId=subnet-a1&VPCId=uvnet-b2&Zone=cn-bj2-02");
  EXPECT_THAT(vip_release::SignedForm(parameters, {"pub+key=", "example-private", "tok"}),
              HasSubstr("&SecurityToken=tok&Signature=8578da11c05a5c6f3e0ae9cc8fad33c647e9a87b&"));
}

TEST(UcloudProtocolTest, RedactsKeysAlsoWhereTheyAreEncodedOrHoldEachOther) {
  EXPECT_EQ(vip_release::Redact("a+b a%2Bb a+b-private tok", {"a+b", "a+b-private", "tok"}),
            "[redacted] [redacted] [redacted] [redacted]");
}

class UcloudCalls : public VipFixture {
 protected:
  UcloudCalls() { ClearEnvironment(); }
  void TearDown() override {
    ClearEnvironment();
    VipFixture::TearDown();
  }

  static void ClearEnvironment() {
    for (const char* variable : {"UCLOUD_API_ENDPOINT", "UCLOUD_REGION_ID", "UCLOUD_PROJECT_ID",
                                 "UCLOUD_API_PUBKEY", "UCLOUD_API_PRIKEY"}) {
      unsetenv(variable);
    }
  }

  // The public key that signed it.
  std::string Release() {
    PutAndDeleteClaim();
    EXPECT_FALSE(cloud_.Has(kIp));
    return cloud_.last_signer();
  }
};

TEST_F(UcloudCalls, OnlyTheCodesForReleasedAndNoSuchAddressLetAClaimGo) {
  const std::vector<std::tuple<int, std::string, bool>> rows = {
      {200, R"({"RetCode":0})", true},
      {200, R"({"retcode":"0"})", true},
      {200, R"({"RetCode":"58221"})", true},
      {200, R"({"RetCode":230})", false},
      {200, R"({"RetCode":""})", false},
      {200, R"({"RetCode":"0x"})", false},
      {200, "{}", false},
      {200, "", false},
      {200, "<html>", false},
      {302, R"({"RetCode":0})", false},
      {500, R"({"RetCode":0})", false}};
  for (const auto& [status, body, goes] : rows) {
    Load();
    const HttpResponse response{.status = status, .body = body};
    rig_->ServeHttp([&response](const HttpRequest&) { return HttpResponse(response); });

    EXPECT_EQ(PutAndDeleteClaim().back().status, goes ? DAVIT_OK : DAVIT_ERROR) << status << body;
    EXPECT_EQ(claim().IsNull(), goes) << status << body;
    EXPECT_EQ(rig_->Metric("davit_vip_release_failed_total"), goes ? 0 : 1) << status << body;
  }
}

TEST_F(UcloudCalls, ChangedKeyFilesAreUsedWithoutARestart) {
  Load();
  Release();

  cloud_.SetKeys({"rotated-public", "rotated-private"});
  cloud_.WriteKeys(keys_.path());

  EXPECT_EQ(Release(), "rotated-public");
}

TEST_F(UcloudCalls, TheEnvironmentStandsInForSettingsButNeverOverridesThem) {
  const UcloudStandIn::Keys keys;
  setenv("UCLOUD_API_ENDPOINT", (cloud_.url() + "/").c_str(), 1);
  setenv("UCLOUD_REGION_ID", UcloudStandIn::kRegion, 1);
  setenv("UCLOUD_PROJECT_ID", UcloudStandIn::kProjectId, 1);
  setenv("UCLOUD_API_PUBKEY", keys.public_key.c_str(), 1);
  setenv("UCLOUD_API_PRIKEY", keys.private_key.c_str(), 1);
  Load(Json::Parse(R"({"endpoint":null,"region":null,"projectId":null,"credentialsDir":null})"));
  Release();

  setenv("UCLOUD_REGION_ID", "elsewhere", 1);
  setenv("UCLOUD_API_PRIKEY", "wrong", 1);
  Load();
  Release();
}

TEST_F(UcloudCalls, MissingOrInvalidCloudSettingsAreRefusedAtStart) {
  const std::vector<std::pair<Json, std::string>> rows = {
      {{{"endpoint", nullptr}}, "UCLOUD_API_ENDPOINT"},
      {{{"endpoint", "127.0.0.1"}}, "https://"},
      {{{"metadataEndpoint", cloud_.url() + "?a"}}, "no query"},
      {{{"region", nullptr}}, "UCLOUD_REGION_ID"},
      {{{"projectId", nullptr}}, "UCLOUD_PROJECT_ID"},
      {{{"credentialsDir", nullptr}}, "UCLOUD_API_PUBKEY"},
      {{{"credentialsDir", keys_ / "missing"}}, "missing needs the readable files"}};
  for (const auto& row : rows) {
    const auto start = [&] {
      Load(row.first);
      rig_->Start();
    };
    EXPECT_THAT(start, ThrowsMessage<Error>(HasSubstr(row.second))) << row.first;
  }
}

TEST_F(UcloudCalls, AnInstanceRoleSignsAndIsRenewedOnlyWhenItIsAboutToExpire) {
  Load({{"metadataEndpoint", cloud_.url()}, {"region", nullptr}, {"projectId", nullptr}});
  cloud_.OfferRole(std::chrono::minutes(4));
  EXPECT_EQ(Release(), "role-public-1");

  cloud_.OfferRole(std::chrono::hours(1));
  EXPECT_EQ(Release(), "role-public-2");
  EXPECT_EQ(Release(), "role-public-2");
}

TEST_F(UcloudCalls, ARefusalRenewsTheRoleAndShowsNoneOfItsKeys) {
  Load({{"metadataEndpoint", cloud_.url()}});
  cloud_.OfferRole(std::chrono::hours(1));
  cloud_.SetFault(kIp, UcloudStandIn::Fault::kErrorCode);

  EXPECT_THAT(PutAndDeleteClaim().back().message,
              HasSubstr("RetCode 5000: internal error for [redacted] [redacted]"));

  rig_->Retry();
  EXPECT_EQ(cloud_.role_fetches(), 2);
}

TEST_F(UcloudCalls, WithoutARoleTheAccountsKeysServeIfThereAreAny) {
  Load({{"metadataEndpoint", cloud_.url()}});
  EXPECT_EQ(Release(), UcloudStandIn::Keys().public_key);

  Load({{"metadataEndpoint", cloud_.url()}, {"credentialsDir", nullptr}});
  EXPECT_THAT(PutAndDeleteClaim().back().message, HasSubstr("instance role's keys: RetCode 1"));
  EXPECT_TRUE(cloud_.Has(kIp));
}

}  // namespace
}  // namespace davit::test

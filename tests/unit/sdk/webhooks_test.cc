#include <davit/davit.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "davit/testing/plugin_rig.h"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

Json MapThatAsks(const std::string& order) {
  return NewObject(kConfigMaps, {"shop", "a"}, {{"data", {{"do", order}}}});
}

Resource InVersion(Resource resource, const std::string& version) {
  resource.version = version;
  return resource;
}

TEST(WebhookTest, ADenialHasEachFieldAndAWarningSeesTheRequest) {
  PluginRig rig({.path = WEBHOOK_PROBE});
  const AdmissionResult denied = rig.Admit(kConfigMaps, {MapThatAsks("deny")});
  EXPECT_EQ(denied.code, 422);
  ASSERT_EQ(denied.causes.size(), 2);
  EXPECT_EQ(denied.causes[1].field, "data.other");
  EXPECT_EQ(rig.Admit(kConfigMaps, {.old_object = MapThatAsks("stay")}).code, 403);

  const AdmissionResult echoed = rig.Admit(kConfigMaps, {.object = MapThatAsks("echo"),
                                                         .old_object = MapThatAsks("x"),
                                                         .user = "ops",
                                                         .dry_run = true});
  EXPECT_TRUE(echoed.allowed);
  EXPECT_THAT(echoed.warnings, ElementsAre("UPDATE by ops, dry, was x"));
  EXPECT_EQ(echoed.object.At(AnnotationPath("example.com/tag")), "first");
}

TEST(WebhookTest, ItReadsTheCacheAndCannotWrite) {
  PluginRig rig({.path = WEBHOOK_PROBE});
  EXPECT_TRUE(rig.Admit(kConfigMaps, {MapThatAsks("read")}).allowed);
  rig.Put(kConfigMaps, NewObject(kConfigMaps, {"shop", "closed"}));
  EXPECT_EQ(rig.Admit(kConfigMaps, {MapThatAsks("read")}).message, "the namespace is closed");
  EXPECT_THAT(rig.Admit(kConfigMaps, {MapThatAsks("write")}).message, HasSubstr("may not write"));
  EXPECT_THAT(rig.TakeWrites(), IsEmpty());
}

TEST(WebhookTest, TheFailurePolicyDecidesWhatAnExceptionDoes) {
  const AdmissionResult failed =
      PluginRig({.path = WEBHOOK_PROBE}).Admit(kConfigMaps, {MapThatAsks("throw")});
  EXPECT_EQ(failed.code, 500);
  EXPECT_EQ(failed.message, "the webhook failed: asked to throw");
  const AdmissionResult ignored = PluginRig({.path = WEBHOOK_PROBE, .config = {{"ignore", true}}})
                                      .Admit(kConfigMaps, {MapThatAsks("throw")});
  EXPECT_TRUE(ignored.allowed);
  EXPECT_THAT(ignored.warnings, ElementsAre(HasSubstr("asked to throw")));
}

TEST(WebhookTest, ADryRunAdmitsEverythingUnchangedAndSaysWhatItWouldDo) {
  const AdmissionResult result =
      PluginRig({.path = WEBHOOK_PROBE, .dry_run = true}).Admit(kConfigMaps, {MapThatAsks("deny")});
  EXPECT_TRUE(result.allowed);
  EXPECT_EQ(result.object, MapThatAsks("deny"));
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("would change /metadata/annotations"),
                                           HasSubstr("would deny this: data.do: may not be deny")));
}

TEST(WebhookTest, ATypedMutationKeepsEveryFieldThatTheTypeLacks) {
  PluginRig rig({.path = WEBHOOK_PROBE});
  Json pod = NewObject(kPods, {"shop", "a"}, Json::Parse(R"({
    "metadata": {"labels": {"do": "inject"}, "annotations": {"a": "b"}},
    "spec": {"newInThisServer": 1, "containers": [{"name": "web", "image": "web", "args": ["-v"]}]}})"));
  EXPECT_EQ(rig.Admit(kPods, {pod}).object["spec"],
            Json::Parse(R"({"newInThisServer": 1, "containers": [
    {"name": "sidecar", "image": "proxy"}, {"name": "web", "image": "mirror/web", "args": ["-v"]}]})"));

  pod.Set(LabelPath("do"), "clear");
  EXPECT_EQ(rig.Admit(kPods, {pod}).object["metadata"],
            Json::Parse(R"({"annotations": {"a": "b"}})"));
  pod.Set("spec.containers", 7);
  EXPECT_THAT(rig.Admit(kPods, {pod}).message, HasSubstr("spec.containers: is a number"));
  pod.Edit("metadata").Erase("labels");
  EXPECT_TRUE(rig.Admit(kPods, {pod}).allowed) << "the selector does not match";
}

TEST(WebhookTest, APluginInCSetsOneFieldWhetherOrNotItsParentExists) {
  PluginRig rig({.path = WEBHOOK_LABELER});
  Json secret = NewObject(kSecrets, {"shop", "a"});
  EXPECT_EQ(rig.Admit(kSecrets, {secret}).object, Json(secret).Set(LabelPath("seen"), "yes"));
  secret.Set(LabelPath("own"), "1");
  EXPECT_EQ(rig.Admit(kSecrets, {secret}).object, Json(secret).Set(LabelPath("seen"), "yes"));
}

TEST(WebhookTest, ATypedConversionKeepsTheMetadataAndGoesThroughAThirdVersion) {
  const Resource dials{"test.davit.dev", "v2", "dials", "Dial"};
  PluginRig rig({.path = WEBHOOK_PROBE, .config = {{"dials", 3}}});
  EXPECT_EQ(rig.Convert(dials, NewObject(dials, {"shop", "a"}, {{"two", 5}}), "v3"),
            NewObject(InVersion(dials, "v3"), {"shop", "a"}, {{"three", 5}}));
  EXPECT_THAT([&] { rig.Convert(dials, NewObject(dials, {"shop", "a"}), "v9"); },
              ThrowsMessage<Error>("shop/a: the plugin has no conversion from v2 to v9"));
}

TEST(WebhookTest, AMistakeInADeclarationIsRefused) {
  for (const auto& [config, cause] :
       std::vector<std::pair<Json, std::string>>{{{{"timeout", 31}}, "timeoutSeconds"},
                                                 {{{"namespaces", "a in b"}}, "namespaceSelector"},
                                                 {{{"namespaces", "a>1"}}, "< or >"}}) {
    const RigOptions options{.path = WEBHOOK_PROBE, .config = config};
    EXPECT_THAT([&] { PluginRig{options}; }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

class CronJobWebhooksTest : public ::testing::Test {
 protected:
  Json With(const Json& schedule) const {
    return {{"metadata", {{"name", "a"}}}, {"spec", {{"schedule", schedule}}}};
  }

  const Resource v1_{"examples.davit.dev", "v1", "cronjobs", "CronJob"};
  PluginRig rig_{{.path = CRONJOB}};
};

TEST_F(CronJobWebhooksTest, ItDefaultsThePolicyAndRefusesOnlyANewBadSchedule) {
  EXPECT_EQ(rig_.Admit(v1_, {With("@daily")}).object.At("spec.concurrencyPolicy"), "Allow");
  const Json forbidding = With("@daily").Set("spec.concurrencyPolicy", "Forbid");
  EXPECT_EQ(rig_.Admit(v1_, {forbidding}).object["spec"], forbidding["spec"]);
  EXPECT_EQ(rig_.Admit(v1_, {With("61 * * * *")}).causes.at(0).field, "spec.schedule");
  EXPECT_TRUE(rig_.Admit(v1_, {With("61 * * * *"), With("61 * * * *")}).allowed);
}

TEST_F(CronJobWebhooksTest, AScheduleMeansTheSameAfterARoundTrip) {
  for (const auto& [before, after] : std::map<std::string, std::string>{
           {"1 2 3 4 5", "1 2 3 4 5"}, {"@daily", "0 0 * * *"}, {"1 2 3 4 5 6", "1 2 3 4 5 6"}}) {
    const Json v2 = rig_.Convert(v1_, With(before), "v2");
    EXPECT_EQ(v2.At("spec.schedule.minute"), after.substr(0, 1));
    EXPECT_EQ(rig_.Convert(InVersion(v1_, "v2"), v2, "v1").At("spec.schedule"), after);
  }
}

}  // namespace
}  // namespace davit::testing

// The parts of the SDK that need no host: checked reads, settings, conditions and owners.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "davit/davit.h"

namespace davit {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

constexpr const char* kPod = R"({
  "metadata": {"name": "web", "namespace": "shop", "uid": "u1", "labels": {"a.b/c": "yes"}},
  "spec": {"nodeName": "n1", "containers": [{"image": "one"}, {"image": "two"}]}})";

class FieldTest : public ::testing::Test {
 protected:
  // The Pod as `watch_` shows it.
  Object Pod() const {
    watch_.spec().Seal();
    return {watch_.spec().view, Json::Parse(kPod)};
  }

  davit::Setup setup_{"test"};
  WatchBuilder watch_ = setup_.AddWatch(kPods);
};

TEST_F(FieldTest, ADeclaredFieldThatIsAbsentReadsAsEmpty) {
  watch_.Fields({"status", "spec.nodeName"});
  EXPECT_EQ(Pod().At("spec.nodeName").AsString(), "n1");
  EXPECT_TRUE(Pod().At("status.conditions[0].type").IsNull());
  EXPECT_EQ(Pod().key().ToString(), "shop/web");
}

TEST_F(FieldTest, AnUndeclaredFieldIsReportedByName) {
  watch_.Fields({"spec.nodeName", R"(metadata.labels["a.b/c"])"});
  EXPECT_EQ(Pod().Label("a.b/c"), "yes");
  EXPECT_THAT(
      [&] { return Pod()["spec"]["priority"]; },
      ThrowsMessage<Undeclared>(HasSubstr("pods does not declare the field spec.priority")));
  EXPECT_THAT([&] { return Pod().Label("x.y/z"); },
              ThrowsMessage<Undeclared>(HasSubstr(R"(metadata.labels["x.y/z"])")));
  EXPECT_THAT([&] { return HasFinalizer(Pod(), "f"); },
              ThrowsMessage<Undeclared>(HasSubstr("metadata.finalizers")));
}

TEST_F(FieldTest, APartlyDeclaredFieldCannotBeReadWhole) {
  watch_.Fields({LabelPath("a.b/c")});
  EXPECT_THAT([&] { return Pod().At("metadata.labels").size(); },
              ThrowsMessage<Undeclared>(HasSubstr("only a part of metadata.labels")));
  EXPECT_THAT([&] { return Pod().json(); },
              ThrowsMessage<Undeclared>(HasSubstr("only a part of the object")));
}

TEST_F(FieldTest, ItemsOfAnArrayAreCheckedToo) {
  watch_.Fields({"spec.containers[*].image", "spec.volumes[*].name"});
  const Object pod = Pod();
  EXPECT_EQ(pod.At("spec.containers").size(), 2U);
  EXPECT_EQ(pod.At("spec.containers").items().at(1)["image"].AsString(), "two");
  EXPECT_EQ(pod.At("spec.containers[0].image").AsString(), "one");
  EXPECT_EQ(pod.At("spec.volumes[0].name").AsString(), "");
  EXPECT_THAT([&] { return pod.At("spec.containers[0].env"); },
              ThrowsMessage<Undeclared>(HasSubstr("spec.containers[*].env")));
}

TEST_F(FieldTest, PathsOfFiltersIndexesAndMappingsCountAsDeclared) {
  watch_.Fields({}).LabelChanges().Index("node", "spec.nodeName");
  setup_.AddController("c", [](Client&, const Request&) {})
      .Watches(watch_, ToOwner(kJobs))
      .Watches(watch_, ToField("spec.serviceAccountName"));
  for (const char* path : {"metadata.labels", "spec.nodeName", "metadata.ownerReferences",
                           "spec.serviceAccountName", "metadata.generation"}) {
    EXPECT_NO_THROW(std::ignore = Pod().At(path).json()) << path;
  }
}

TEST_F(FieldTest, TheHintsToSkipCreatesHaveNoEffect) {
  setup_.AddController("c", [](Client&, const Request&) {})
      .Watches(watch_, ToSelf().SkipOwnCreates())
      .Watches(watch_, ToSelf().SkipUnalteredCreates());
  EXPECT_EQ(
      watch_.spec().manifest["triggers"],
      Json::Array({{{"controller", 0}, {"map", "self"}}, {{"controller", 0}, {"map", "self"}}}));
}

TEST_F(FieldTest, AWholeObjectLacksOnlyManagedFields) {
  EXPECT_EQ(Pod().json(), Json::Parse(kPod));
  EXPECT_TRUE(Pod().At("metadata.annotations.any").IsNull());
  EXPECT_THROW(std::ignore = Pod().At("metadata.managedFields"), Undeclared);
}

TEST_F(FieldTest, ManagedFieldsCanBeKept) {
  watch_.KeepManagedFields();
  EXPECT_TRUE(Pod().At("metadata.managedFields").IsNull());
}

TEST_F(FieldTest, WouldChangeTellsAPatchThatDoesNothing) {
  watch_.Fields({"spec.nodeName", "spec.priority"});
  EXPECT_FALSE(WouldChange(Pod(), {{"spec", {{"nodeName", "n1"}, {"priority", nullptr}}}}));
  EXPECT_TRUE(WouldChange(Pod(), {{"spec", {{"nodeName", nullptr}}}}));
  EXPECT_TRUE(WouldChange(Pod(), {{"spec", {{"priority", 0}}}}));
  EXPECT_TRUE(WouldChange(Pod(), {{"spec", {{"nodeName", Json::Object()}}}}));
}

TEST_F(FieldTest, AnIndexInADeclaredPathStandsForEveryItem) {
  watch_.Fields({"spec.containers[0].image", "data.0"});
  EXPECT_EQ(watch_.spec().manifest["fields"].Dump(),
            R"([["spec","containers","*","image"],["data","0"]])");
}

// Objects that count how many of them are alive.
class TemporaryTest : public ::testing::Test {
 protected:
  std::optional<Object> Get() const {
    return Object(view_, Json::Parse(kPod).Set("metadata.finalizers", Json::Array({"f"})));
  }
  int64_t alive() const { return view_.use_count() - 1; }

  void ExpectAliveAtEachDepth(int depth) const {
    const std::string& name = Get()->name();
    if (depth < 3) ExpectAliveAtEachDepth(depth + 1);
    ASSERT_GE(alive(), 3);
    EXPECT_EQ(name, "web");
  }

  const std::shared_ptr<const internal::View> view_ = internal::WholeView(kPods);
};

TEST_F(TemporaryTest, AReferenceIntoATemporaryObjectLastsUntilTheHookEnds) {
  {
    const internal::LentDocuments::Scope hook;
    const auto& labels = Get().value()["metadata"]["labels"].members();
    const auto& containers = Get()->At("spec.containers").json().items();
    const auto& node = Get()->At("spec.nodeName").AsString();
    const auto& raw = Get()->raw();
    const auto& uid = Get()->uid();
    const auto& label = Get()->Label("a.b/c");
    const auto& finalizers = Finalizers(Get().value());
    ASSERT_EQ(alive(), 7);
    EXPECT_EQ(labels.size() + containers.size() + raw.size() + finalizers.size(), 6U);
    EXPECT_EQ(node + uid + label, "n1u1yes");
  }
  EXPECT_EQ(alive(), 0);
}

TEST_F(TemporaryTest, ALoopHoldsOneObjectForEachPlaceThatReads) {
  for (const auto& [key, value] : Get()->At("spec").members()) {
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(Get()->At("spec").members().at(key), value);
    EXPECT_GE(alive(), 2);
    EXPECT_LT(alive(), 20);  // The compiler may unroll the loop.
  }
}

TEST_F(TemporaryTest, ARecursiveCallDoesNotReleaseItsCallersObject) { ExpectAliveAtEachDepth(1); }

TEST(SetupTest, AHistogramThatIsDeclaredTwiceIsOneMetric) {
  const auto construct = [](davit::Setup& setup, const Json& /*config*/) {
    for (int i = 0; i < 2; ++i) setup.AddHistogram("seconds", "H.", {1});
    return std::make_unique<Plugin>();
  };
  EXPECT_EQ(internal::Instance(construct, {}).Declarations()["metrics"].size(), 1U);
}

struct Endpoint {
  std::string host = "localhost";
  uint16_t port = 80;

  void Declare(Schema& schema) {
    schema.Add("host", host, "H.");
    schema.Add("port", port, "P.").Minimum(1);
  }
};

struct Everything {
  std::string image;
  std::chrono::seconds period = 90s;
  std::optional<double> ratio;
  std::vector<std::string> zones = {"a"};
  std::map<std::string, bool> gates;
  Endpoint main;
  std::vector<Endpoint> spares;

  void Declare(Schema& schema) {
    schema.Add("image", image, "I.").Required();
    schema.Add("period", period, "P.");
    schema.Add("ratio", ratio, "R.");
    schema.Add("zones", zones, "Z.");
    schema.Add("gates", gates, "G.");
    schema.Add("main", main, "M.");
    schema.Add("spares", spares, "S.");
  }
};

Everything Bind(const char* config) {
  Everything settings;
  Schema schema(Json::Parse(config));
  settings.Declare(schema);
  return settings;
}

TEST(SettingsTest, TheSchemaFollowsFromTheMembers) {
  Schema schema;
  Everything().Declare(schema);
  const Json& properties = schema.json()["properties"];
  EXPECT_EQ(schema.json()["required"], Json::Array({"image"}));
  EXPECT_EQ(properties["image"].Dump(), R"({"description":"I.","type":"string"})");
  EXPECT_EQ(properties["period"].Dump(),
            R"({"default":"1m30s","description":"P.","format":"duration","type":"string"})");
  EXPECT_EQ(properties["ratio"].Dump(), R"({"description":"R.","type":"number"})");
  EXPECT_EQ(properties.At("zones.default"), Json::Array({"a"}));
  EXPECT_EQ(properties.At("gates.additionalProperties.type"), "boolean");
  EXPECT_EQ(properties.At("spares.items.properties.port").Dump(),
            R"({"default":80,"description":"P.","minimum":1,"type":"integer"})");
}

TEST(SettingsTest, TheConfigReplacesOnlyWhatItNames) {
  const Everything settings = Bind(R"({"image": "i", "ratio": 2, "zones": ["b"],
      "gates": {"x": true}, "main": {"port": 81}, "spares": [{"host": "h"}]})");
  EXPECT_EQ(settings.period, 90s);
  EXPECT_EQ(settings.ratio, 2.0);
  EXPECT_EQ(settings.zones, std::vector<std::string>{"b"});
  EXPECT_TRUE(settings.gates.at("x"));
  EXPECT_EQ(settings.main.host + std::to_string(settings.main.port), "localhost81");
  EXPECT_EQ(settings.spares.at(0).host + std::to_string(settings.spares.at(0).port), "h80");
}

TEST(SettingsTest, AValueThatTheMemberCannotHoldIsRefusedWithItsPath) {
  const auto refused = [](const char* config) -> std::string {
    try {
      Bind(config);
    } catch (const InvalidSetting& error) {
      return error.path().ToString() + " " + error.what();
    }
    return "";
  };
  EXPECT_EQ(refused(R"({"spares": [{"port": 70000}]})"), "spares.0.port is out of range");
  EXPECT_THAT(refused(R"({"period": "1500ms"})"), HasSubstr("period is finer"));
  EXPECT_THAT(refused(R"({"period": 5})"), HasSubstr("period must be a duration"));
}

TEST(ConditionTest, TheTransitionTimeMovesOnlyWithTheStatus) {
  Json conditions = Json::Array({{{"type", "Other"}, {"status", "True"}}});
  EXPECT_TRUE(SetCondition(conditions, {"Ready", "False", "A", "text"}, Time(1s)));
  EXPECT_FALSE(SetCondition(conditions, {"Ready", "False", "A", "text"}, Time(2s)));
  EXPECT_TRUE(SetCondition(conditions, {"Ready", "False", "B"}, Time(3s)));
  EXPECT_EQ(FindCondition(conditions, "Ready").Dump(),
            R"({"lastTransitionTime":"1970-01-01T00:00:01Z","message":"","reason":"B",)"
            R"("status":"False","type":"Ready"})");

  EXPECT_TRUE(SetCondition(conditions, {"Ready", "True"}, Time(4s)));
  EXPECT_EQ(conditions[1]["lastTransitionTime"], "1970-01-01T00:00:04Z");
  EXPECT_TRUE(RemoveCondition(conditions, "Ready"));
  EXPECT_EQ(conditions.Dump(), R"([{"status":"True","type":"Other"}])");
}

TEST(ConditionTest, AnAbsentMessageEqualsAnEmptyOne) {
  Json conditions;
  SetCondition(conditions, {"Ready", "True", "A"});
  EXPECT_EQ(conditions[0]["message"], "");
  EXPECT_FALSE(SetCondition(conditions, {"Ready", "True", "A"}));
  conditions.EditItems()[0].Erase("message");
  EXPECT_FALSE(SetCondition(conditions, {"Ready", "True", "A"}));
}

TEST(ConditionTest, ALongMessageIsCutBetweenCharacters) {
  const std::string fits(32767, 'x');
  Json conditions;
  SetCondition(conditions, {"Ready", "False", "A", fits + "\xc3\xa9"});
  EXPECT_TRUE(conditions[0]["message"] == fits);
}

Object Job(const char* uid) {
  return {kJobs, NewObject(kJobs, {"shop", "job"}).Set("metadata.uid", uid)};
}

TEST(OwnerTest, SettingAnOwnerTwiceGivesOneReference) {
  Json child = NewObject(kPods, {"shop", "pod"});
  SetOwner(child, Job("u1"));
  SetOwner(child, Job("u1"));
  EXPECT_EQ(
      child.At("metadata.ownerReferences").Dump(),
      R"([{"apiVersion":"batch/v1","controller":true,"kind":"Job","name":"job","uid":"u1"}])");
  EXPECT_TRUE(IsControlledBy({kPods, child}, Job("u1")));
  EXPECT_FALSE(IsControlledBy({kPods, child}, Job("u2")));
}

TEST(OwnerTest, ASecondControllerOrAnotherNamespaceIsRefused) {
  Json child = NewObject(kPods, {"shop", "pod"});
  SetOwner(child, Job("u1"));
  EXPECT_THROW(SetOwner(child, Job("u2")), Invalid);
  EXPECT_NO_THROW(SetOwner(child, Job("u2"), {.controller = false}));
  Json stranger = NewObject(kPods, {"elsewhere", "pod"});
  EXPECT_THROW(SetOwner(stranger, Job("u1")), Invalid);
}

TEST(RetryOnConflictTest, RetriesOnlyConflictsAndOnlySoOften) {
  int tries = 0;
  EXPECT_EQ(RetryOnConflict([&] { return ++tries < 3 ? throw Conflict("c") : tries; }), 3);
  tries = 0;
  EXPECT_THROW(RetryOnConflict([&] { throw Conflict(std::to_string(++tries)); }, 2), Conflict);
  EXPECT_THROW(RetryOnConflict([&] { throw Forbidden(std::to_string(++tries)); }), Forbidden);
  EXPECT_EQ(tries, 3);
}

}  // namespace
}  // namespace davit

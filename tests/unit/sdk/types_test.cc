#include <davit/davit.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api.h"
#include "davit/testing/api_client.h"
#include "davit/testing/plugin_rig.h"
#include "davit/testing/scratch.h"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Json Fixture(const std::string& name) {
  return Json::Parse(ReadFile(SOURCE_DIR "/tests/fixtures/types/" + name));
}

template <typename Spec>
concept HasNodeName = requires(Spec spec) { spec.node_name; };
template <typename Spec>
concept HasHostname = requires(Spec spec) { spec.hostname; };
static_assert(HasNodeName<api::PodSpec> && !HasHostname<api::PodSpec>);

TEST(TypesTest, EachFieldHasItsType) {
  const api::GadgetSpec spec = *FromJson<api::Gadget>(Fixture("gadget.json")).spec;

  EXPECT_TRUE(spec.count == 0 && spec.enabled == false && spec.ratio == 0.25);
  EXPECT_EQ(*spec.memory, Quantity("1536Mi"));
  EXPECT_EQ(spec.port->AsString(), "http");
  EXPECT_EQ(*spec.since, ParseTime("2030-02-01T00:59:59+01:00"));
  EXPECT_EQ(*spec.period, 90s);
  EXPECT_EQ(FromJson<Duration>("1w2d"), 9 * 24h);
  EXPECT_EQ(spec.key->value, std::string("\0\xff", 2));
  EXPECT_EQ(ToString(*spec.mode), "=~");
  EXPECT_EQ(spec.parts->at(0).sizes->at(1), 9007199254740993);
  EXPECT_EQ(*spec.class_ + *spec.type + *spec.self + *spec.foo_bar, "ctscamel");
}

TEST(TypesTest, ARoundTripKeepsZeroNullAndWhatTheTypeLacks) {
  const Json full = Fixture("gadget.json").Set("spec.mode", "AddedLater");

  EXPECT_EQ(ToJson(FromJson<api::Gadget>(full)), full);
}

TEST(TypesTest, OnlyWhatWasSetIsWrittenAndReadingSetsNothing) {
  api::Gadget gadget;
  EXPECT_EQ(*gadget.status->total, 0);
  EXPECT_FALSE(gadget.status->total == 0);
  gadget.spec.Edit().count = 0;

  EXPECT_EQ(
      ToJson(gadget),
      Json({{"apiVersion", "test.davit.dev/v1"}, {"kind", "Gadget"}, {"spec", {{"count", 0}}}}));
}

TEST(TypesTest, AWrongValueIsNamedByItsPath) {
  for (const auto& [path, value] :
       std::vector<std::pair<std::string, Json>>{{"spec.count", "1"},
                                                 {"spec.count", 1.5},
                                                 {"spec.memory", "lots"},
                                                 {"spec.port", true},
                                                 {"spec.since", "noon"},
                                                 {"spec.period", "soon"},
                                                 {"spec.key", "!"},
                                                 {"spec.mode", 1},
                                                 {"spec.tags.a", 1},
                                                 {"spec.parts[0].sizes[1]", "x"},
                                                 {"spec", 1}}) {
    const Json wrong = Fixture("gadget.json").Set(path, value);
    EXPECT_THAT([&] { FromJson<api::Gadget>(wrong); }, ThrowsMessage<Invalid>(HasSubstr(path)));
  }
}

TEST(TypesTest, ADifferenceLeavesAloneWhatTheTypeLacks) {
  const internal::KindInfo& kind = internal::KindInfo::Of<api::Pod>();
  const Json before = {{"spec", {{"nodeName", "a"}, {"hostname", "h"}}}};

  EXPECT_EQ(kind.Difference(before, {{"spec", {{"nodeName", "b"}}}}),
            Json({{"spec", {{"nodeName", "b"}}}}));
  EXPECT_THROW(static_cast<void>(kind.Difference(before, Json::Object())), Undeclared);
  EXPECT_THROW(
      static_cast<void>(kind.Difference(before, Json(before).Set("spec.volumes", Json::Array()))),
      Undeclared);
}

TEST(QuantityTest, ItReadsAndWritesAsKubernetesDoes) {
  const Json cases = Fixture("quantities.json");
  for (const Json& each : cases["valid"].items()) {
    const Quantity quantity(each["text"].AsString());
    EXPECT_EQ(quantity.ToString(), each["text"].AsString());
    EXPECT_EQ((quantity * 1).ToString(), each["canonical"].AsString());
    EXPECT_EQ(quantity.MilliValue(), each["milli"].AsInt()) << each;
  }
  for (const Json& text : cases["invalid"].items()) {
    EXPECT_FALSE(Quantity::Parse(text.AsString())) << text;
  }
}

TEST(QuantityTest, ArithmeticIsExactOrThrows) {
  EXPECT_EQ((Quantity("1Gi") + Quantity("512Mi")).ToString(), "1536Mi");
  EXPECT_EQ((Quantity("100m") * 3 - Quantity("1")).ToString(), "-700m");
  EXPECT_LT(Quantity("1G"), Quantity("1Gi"));
  EXPECT_THROW(static_cast<void>(Quantity("1E").MilliValue()), TooLarge);
  EXPECT_THROW(Quantity("1E") * INT64_MAX, TooLarge);
}

class TypedPluginTest : public ::testing::Test {
 protected:
  static constexpr ConstResource kGadgets = api::Gadget::kResource;

  PluginRig rig_{{.path = TYPED}};
};

TEST_F(TypedPluginTest, AWriteSendsTheDifferenceOnce) {
  rig_.Put(kGadgets, Fixture("gadget.json"));

  rig_.Settle();

  EXPECT_EQ(rig_.TakeWrites().size(), 2U);
  const Json stored = rig_.Get(kGadgets, {"shop", "full"});
  EXPECT_EQ(stored["spec"], Fixture("gadget.json")["spec"].Set("count", 1));
  EXPECT_EQ(stored.At("status.total"), 9007199254740994);
}

TEST_F(TypedPluginTest, AWronglyTypedObjectFailsOnlyItsOwnKey) {
  rig_.InstallCrds(SchemalessCrd("test.davit.dev", "Gadget", "gadgets").Dump());
  rig_.Put(kGadgets, NewObject(kGadgets, {"shop", "bad"}, {{"spec", {{"count", "many"}}}}));
  // The plugin's type has no ratio.
  rig_.Put(kGadgets, NewObject(kGadgets, {"shop", "good"}, {{"spec", {{"ratio", "half"}}}}));

  EXPECT_THAT(rig_.Reconcile({"shop", "bad"}).message, HasSubstr("spec.count"));
  EXPECT_TRUE(rig_.Reconcile({"shop", "good"}).done());
}

}  // namespace
}  // namespace davit::testing

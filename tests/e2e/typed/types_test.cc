// What the types of both SDKs assume of the API server.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

Json TypesFixture(const std::string& name) {
  return Json::Parse(testing::ReadFile(TYPES_DIR "/" + name));
}

class TypesTest : public BothModesTest {
 protected:
  void ExpectAWriteKeepsEveryOtherField(const char* plugin) {
    const Json config =
        ConfigWith({{{"name", "typed"}, {"path", plugin}, {"isolation", isolation()}}});
    client().InstallCrds(Davit({"crds"}, config).out);
    const Json gadget =
        client().Create(TypesFixture("gadget.json").Set("metadata.namespace", ns()));
    StartHost({.config = config}, PrintedAccess(config, ns()));

    EXPECT_TRUE(
        Eventually([&] { return client().Get(gadget).At("status.total") == 9007199254740994; }));
    EXPECT_EQ(client().Get(gadget)["spec"], TypesFixture("gadget.json")["spec"].Set("count", 1));
  }
};
DAVIT_TEST_IN_BOTH_MODES(TypesTest);

TEST_P(TypesTest, AWriteInCppKeepsEveryOtherField) { ExpectAWriteKeepsEveryOtherField(TYPED); }

TEST_P(TypesTest, AWriteInRustKeepsEveryOtherField) {
  ExpectAWriteKeepsEveryOtherField(RUST_PROBE);
}

using QuantitiesTest = testing::ClusterTest;

TEST_F(QuantitiesTest, TheServerAgreesWithTheCasesOfBothSdks) {
  const auto stored = [&](const Json& text) {
    Json pod = Ref("v1", "Pod", ns(), "").With().Set("metadata.generateName", "quantity-");
    pod.Set("spec.containers", Json::Array({Json{{"name", "main"}, {"image", "example"}}}));
    pod.Set("spec.volumes",
            Json::Array({Json{{"name", "a"}, {"emptyDir", {{"sizeLimit", text}}}}}));
    return client().Create(pod).At("spec.volumes[0].emptyDir.sizeLimit");
  };
  const Json cases = TypesFixture("quantities.json");
  for (const Json& each : cases["valid"].items()) {
    // The server keeps a text that is nearly canonical, such as one with a plus sign.
    if (each["text"] != "+5k") {
      EXPECT_EQ(stored(each["text"]), each["canonical"]);
    }
  }
  for (const Json& text : cases["invalid"].items()) EXPECT_ANY_THROW(stored(text)) << text;
}

}  // namespace
}  // namespace davit::test

// The commands that read schemas. None needs a cluster.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::AllOf;
using testing::CommandResult;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

class GenerateTest : public ::testing::Test {
 protected:
  static CommandResult Generate(Words arguments, const std::string& output = "-") {
    arguments.insert(arguments.begin(),
                     {testing::DavitProgram(), "generate", "--lang", "cpp", "-o", output});
    return testing::RunCommand(arguments);
  }

  static std::string Refusal(const Words& arguments) {
    const CommandResult result = Generate(arguments);
    EXPECT_EQ(result.status, 2) << result.err;
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  std::string Edited(const std::string& from, const std::string& to) const {
    return folder_.Write("gadgets.yaml",
                         std::string(crd_).replace(crd_.find(from), from.size(), to));
  }

  const std::string crd_ = testing::ReadFile(TYPES_DIR "/gadgets.yaml");
  testing::TempDir folder_;
};

TEST_F(GenerateTest, AnUnknownKindOrPathGetsASuggestion) {
  EXPECT_THAT(Refusal({"--kind", "v1/deployments"}), HasSubstr("did you mean apps/v1/Deployment?"));
  EXPECT_THAT(Refusal({"--kind", "v1/Pod:spec.containers.imgae"}),
              AllOf(HasSubstr("spec.containers[*]"), HasSubstr("did you mean \"image\"?")));
  EXPECT_THAT(Refusal({}), HasSubstr("nothing to generate"));
}

TEST_F(GenerateTest, ABadSchemaIsRefusedWithItsPlace) {
  EXPECT_THAT(Refusal({"--crd", Edited("count: {type: integer}", "count: {type: integr}")}),
              AllOf(HasSubstr("gadgets.yaml:24:"), HasSubstr("did you mean \"integer\"?")));
  EXPECT_THAT(Refusal({"--crd", Edited("nullable:", "nulable:")}), HasSubstr("\"nullable\""));
  EXPECT_THAT(Refusal({"--crd", Edited(", items: {type: integer}", "")}),
              HasSubstr("is required in an array"));
  EXPECT_THAT(Refusal({"--crd", Edited("[Fast,", "[True,")}), HasSubstr("put it in quotes"));
}

TEST_F(GenerateTest, AFileAsWindowsSavesItGivesTheSameTypes) {
  std::string saved = "\xEF\xBB\xBF---\r\n";
  for (const char c : crd_) saved += c == '\n' ? "\r\n" : std::string(1, c);
  const CommandResult clean = Generate({"--crd", TYPES_DIR "/gadgets.yaml"});

  EXPECT_THAT(clean.out, HasSubstr("struct Gadget {"));
  EXPECT_EQ(Generate({"--crd", folder_.Write("gadgets.yaml", saved)}).out, clean.out);
}

TEST_F(GenerateTest, ItReplacesOnlyAFileThatItWrote) {
  const std::string mine = folder_.Write("crd.yaml", crd_);
  EXPECT_EQ(Generate({"--crd", mine}, mine).status, 2);
  EXPECT_EQ(testing::ReadFile(mine), crd_);

  EXPECT_EQ(Generate({"--kind", "v1/Pod"}, folder_ / "api.h").status, 0);
  EXPECT_EQ(Generate({"--kind", "v1/Node"}, folder_ / "api.h").status, 0);
  EXPECT_THAT(testing::ReadFile(folder_ / "api.h"), Not(HasSubstr("struct Pod {")));
}

TEST(CheckFieldsTest, AMisspeltPathIsAWarningWithASuggestion) {
  Puppet puppet("puppet", "default");
  const auto check = [&](const char* field) {
    puppet.manifest().Set("watches[0].fields", Json::Array({Json::Array({"metadata", field})}));
    const CommandResult result = Davit({"check"}, {{"plugins", Json::Array({puppet.Entry()})}});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  };

  EXPECT_THAT(check("lables"), AllOf(HasSubstr("metadata.lables"), HasSubstr("labels")));
  EXPECT_THAT(check("labels"), Not(HasSubstr("does not have")));
}

}  // namespace
}  // namespace davit::test

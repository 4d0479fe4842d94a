#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "davit/testing/process.h"
#include "davit/testing/scratch.h"

namespace davit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::Eventually;

class NodeScriptTest : public ::testing::Test {
 protected:
  NodeScriptTest() {
    fs::create_directories(source_ + "/..2025_01_01");
    fs::create_directory_symlink("..2025_01_01", source_ + "/..data");
    fs::create_directory(target_);
    // All that the script may rely on.
    fs::create_directory(root_ / "bin");
    for (const std::string tool : {"cat", "mkdir", "mv", "rm", "sleep"}) {
      fs::create_symlink(testing::FindProgram(tool), root_ / ("bin/" + tool));
    }
  }

  // As the kubelet lays a ConfigMap's key out.
  void PutKey(const std::string& key, const std::string& content) const {
    testing::WriteFile(source_ + "/..2025_01_01/" + key, content);
    if (!fs::is_symlink(source_ + "/" + key))
      fs::create_symlink("..data/" + key, source_ + "/" + key);
  }

  testing::Process Start(const std::string& interval) const {
    return testing::Process({"/bin/sh", DAVIT_NODE_SCRIPT, source_, target_, interval},
                            {.environment = {{"PATH", root_ / "bin"}}});
  }

  bool BundleBecomes(const std::string& registry, const std::string& content) const {
    return Eventually(
        [&] { return testing::ReadFile(target_ + "/" + registry + "/ca.crt") == content; });
  }

  // The second key is installed only after the pass that installed the first has ended.
  void AwaitWholePass() const {
    for (const char* content : {"1", "2"}) {
      PutKey("zz", content);
      ASSERT_TRUE(BundleBecomes("zz", content));
    }
  }

  std::vector<std::string> Entries() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(target_))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  testing::TempDir root_;
  const std::string source_ = root_ / "service ca";
  const std::string target_ = root_ / "certs d";
};

TEST_F(NodeScriptTest, InstallsEachBundleWithTheLastTwoDotsAsAColon) {
  PutKey("reg.example..5000", "port\n\n");
  PutKey("a..b..443", "last");
  PutKey(".hidden", "dot");
  const testing::Process script = Start("0.05");

  AwaitWholePass();

  EXPECT_THAT(Entries(), ElementsAre(".hidden", "a..b:443", "reg.example:5000", "zz"));
  EXPECT_TRUE(BundleBecomes("reg.example:5000", "port\n\n"));
  EXPECT_EQ(fs::status(target_ + "/zz").permissions(), fs::perms(0755));
  EXPECT_EQ(fs::symlink_status(target_ + "/zz/ca.crt").permissions(), fs::perms(0644));
}

TEST_F(NodeScriptTest, ReplacesAChangedBundleByARenameAndLeavesAnEqualOneAlone) {
  PutKey("changed", "new");
  PutKey("equal", "same");
  for (const std::string name : {"changed", "equal"}) {
    testing::WriteFile(target_ + "/" + name + "/ca.crt", "same");
    fs::create_hard_link(target_ + "/" + name + "/ca.crt", root_ / name);
  }
  const testing::Process script = Start("0.05");

  AwaitWholePass();

  EXPECT_TRUE(BundleBecomes("changed", "new"));
  EXPECT_EQ(testing::ReadFile(root_ / "changed"), "same");
  EXPECT_TRUE(fs::equivalent(target_ + "/equal/ca.crt", root_ / "equal"));
}

TEST_F(NodeScriptTest, PrunesForeignFoldersButNoFileAndNothingBehindALink) {
  PutKey("kept", "ca");
  fs::create_symlink("..data/updating", source_ + "/updating");
  for (const std::string folder : {"kep", "k*", ".old", "old one", "updating", "../outside"}) {
    testing::WriteFile(target_ + "/" + folder + "/ca.crt", "old");
  }
  testing::WriteFile(target_ + "/file", "text");
  fs::create_directory_symlink(root_ / "outside", target_ + "/link");
  const testing::Process script = Start("0.05");

  AwaitWholePass();

  EXPECT_THAT(Entries(), ElementsAre("file", "kept", "link", "updating", "zz"));
  EXPECT_TRUE(fs::exists(root_ / "outside/ca.crt"));
}

TEST_F(NodeScriptTest, OneFailureDoesNotStopTheRest) {
  PutKey("blocked", "ca");
  testing::WriteFile(target_ + "/blocked", "a file where the folder should be");
  const testing::Process script = Start("0.05");

  AwaitWholePass();

  EXPECT_THAT(script.Log(), ::testing::HasSubstr("cannot install"));
}

TEST_F(NodeScriptTest, PrunesNothingWhileTheSourceIsMissing) {
  fs::remove_all(source_);
  testing::WriteFile(target_ + "/registry/ca.crt", "ca");
  const testing::Process script = Start("0.05");

  ASSERT_TRUE(Eventually([&] { return script.LogLines({"cannot read"}).size() >= 2; }));

  EXPECT_THAT(Entries(), ElementsAre("registry"));
}

TEST_F(NodeScriptTest, SigtermEndsItInMidSleepWithStatusZero) {
  PutKey("registry", "ca");
  testing::Process script = Start("3600");
  ASSERT_TRUE(BundleBecomes("registry", "ca"));

  EXPECT_EQ(script.Terminate(), 0);
}

}  // namespace
}  // namespace davit::test

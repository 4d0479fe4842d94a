// What becomes of a plugin's file: its copy, its debug information, its libraries and its manifest.
#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "davit/testing/plugin_rig.h"
#include "host/os/unique_fd.h"
#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::ReadFile;
using testing::WriteFile;

constexpr const char* kStoppedInPuppet = "Breakpoint [0-9.]+, [^\n]* at [^\n]*puppet.c:[0-9]+";

std::vector<std::string> Gdb(const std::vector<std::string>& commands,
                             const std::vector<std::string>& target) {
  std::vector<std::string> words = {"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"};
  for (const std::string& command : commands) words.insert(words.end(), {"-ex", command});
  words.insert(words.end(), target.begin(), target.end());
  return words;
}

testing::CommandResult Davit(std::vector<std::string> words, const std::vector<Json>& plugins) {
  const testing::TempDir folder;
  words.insert(words.begin(), testing::DavitProgram());
  words.insert(words.end(), {"--config", folder.Write("davit.yaml", ConfigWith(plugins).Dump())});
  return testing::RunCommand(words);
}

class DebuggingTest : public BothModesTest {
 protected:
  // What gdb prints if it attaches to `pid`, and `meanwhile` makes the puppet perform a step.
  static std::string Debug(const Json& pid, const std::function<void()>& meanwhile) {
    const testing::TempDir folder;
    testing::Process gdb(
        Gdb({"break perform", "shell touch " + folder / "ready", "continue"}, {"-p", pid.Dump()}));
    EXPECT_TRUE(Eventually([&] { return fs::exists(folder / "ready"); }));
    meanwhile();
    EXPECT_EQ(gdb.Wait(), 0);
    return gdb.Output() + gdb.Log();
  }
};
DAVIT_TEST_IN_BOTH_MODES(DebuggingTest);

TEST_P(DebuggingTest, GdbStopsAtASourceLineAfterAnUpgradeAndAfterGoingBack) {
  puppet_.On(DAVIT_HOOK_START, "", {Step("allow-debugger")});
  puppet_.OnReconcile("", {Step("nothing")});
  HostProcess& host = Run({puppet_.Entry()}, {{"leaderElection", {{"enabled", false}}}});

  for (const std::string version : {"2", "1"}) {
    const auto upgrade = [&] { puppet_.Install(version); };
    if (version == "2" && !isolated()) {
      EXPECT_THAT(Debug(host.pid(), upgrade), ContainsRegex(kStoppedInPuppet));
    } else {
      upgrade();
    }
    ASSERT_TRUE(Eventually([&] { return host.PluginStatus("subject")["version"] == version; }));
    EXPECT_THAT(Debug(ProveWorking(puppet_)["pid"], [&] { Put("stop", version); }),
                ContainsRegex(kStoppedInPuppet));
  }
}

TEST_P(DebuggingTest, WithACopyFolderTheMappedFileIsOneThatAProfilerCanOpen) {
  const testing::TempDir copies;
  StartHost({.config = ConfigWith({puppet_.Entry()}),
             .environment = {{"DAVIT_PLUGIN_COPY_DIR", copies.path()}}});
  const std::string maps = ReadFile("/proc/" + ProveWorking(puppet_)["pid"].Dump() + "/maps");

  const std::string copy = fs::canonical(*fs::directory_iterator(copies.path()));
  EXPECT_THAT(maps, HasSubstr(copy + "\n"));
  EXPECT_TRUE(ReadFile(copy) == Puppet::Build("1"));
}

TEST(RigDebuggingTest, ThePuppetRunsInARig) {
  const Puppet puppet("subject", "shop");
  testing::PluginRig rig({.path = puppet.file(), .config = puppet.Entry()["config"]});
  EXPECT_TRUE(rig.Reconcile({"shop", "a"}).done());
}

TEST(RigDebuggingTest, GdbStopsAtASourceLine) {
  const auto gdb = testing::RunCommand(
      Gdb({"set breakpoint pending on", "break run_hook", "run"},
          {"--args", fs::canonical("/proc/self/exe"), "--gtest_filter=*.ThePuppetRunsInARig"}),
      {}, testing::kPatience);
  EXPECT_THAT(gdb.out, ContainsRegex(kStoppedInPuppet)) << gdb.err;
}

std::vector<std::string> CopiesOpenIn(const HostProcess& host) {
  std::vector<std::string> descriptors = ProcessEntries(host.pid(), "fd");
  std::erase_if(descriptors, [](const std::string& path) {
    std::error_code closed_meanwhile;
    return !fs::read_symlink(path, closed_meanwhile).string().starts_with("/memfd:");
  });
  return descriptors;
}

using FilesTest = PuppetTest;

TEST_F(FilesTest, AReplacedVersionKeepsOnlyItsMappedPagesAndCanBeLoadedAgain) {
  constexpr int64_t kPadding = 4 << 20;
  const Puppet puppet("subject", ns());
  const auto install = [&](char filler) {
    WriteFile(puppet.file(), Puppet::Build("1") + std::string(kPadding, filler));
  };
  install('a');
  HostProcess& host = Run({puppet.Entry()});
  const size_t descriptors = CopiesOpenIn(host).size();
  const os::UniqueFd first(open(CopiesOpenIn(host).at(0).c_str(), O_RDONLY));
  const auto bytes = [&](const char* state) {
    return host.Metric("davit_plugin_files_bytes", {{"state", state}});
  };

  for (const char filler : {'b', 'c', 'd', 'a'}) {
    const Json before = host.PluginStatus("subject")["sha256"];
    install(filler);
    host.Signal(SIGHUP);
    ASSERT_TRUE(Eventually([&] { return host.PluginStatus("subject")["sha256"] != before; }));
  }

  ProveWorking(puppet);
  EXPECT_TRUE(Eventually([&] { return bytes("current") < 2 * kPadding; }));
  EXPECT_GT(bytes("current"), kPadding);
  struct stat status{};
  ASSERT_EQ(fstat(first.get(), &status), 0);
  EXPECT_LT(status.st_blocks * 512, kPadding / 4);
  EXPECT_EQ(bytes("replaced"), 4 * status.st_blocks * 512);
  EXPECT_EQ(CopiesOpenIn(host).size(), descriptors);
}

TEST_F(FilesTest, AnUpgradeThatKeepsTheOldBuildOfItsLibraryIsWarnedOfAndIsolationHelps) {
  const testing::TempDir folder;
  const auto install = [&](const std::string& build) {
    folder.Write("libhelper.so", ReadFile(FixtureFile("helper_" + build + "/libhelper")));
    folder.Write("linking.so", ReadFile(FixtureFile("linking_" + build)));
  };
  install("1");
  Json entry = {{"name", "linking"}, {"path", folder / "linking.so"}};
  HostProcess& host = StartHost(
      {.config = ConfigWith({entry}), .environment = {{"LD_LIBRARY_PATH", folder.path()}}});
  ASSERT_TRUE(host.WaitForState("linking", "running"));
  EXPECT_THAT(host.LogLines({"another build"}), IsEmpty());

  install("2");
  EXPECT_TRUE(host.WaitForLog({"libhelper.so", "another build", "isolation: process"}));

  host.WriteConfig(ConfigWith({entry.Merge({{"isolation", "process"}})}));
  EXPECT_TRUE(host.WaitForLog({"helper=2"}));
}

TEST_F(FilesTest, TwoPluginsWithDifferentBuildsOfOneLibraryAreWarnedOf) {
  const Json first = {{"name", "first"}, {"path", FixtureFile("linking_1")}};
  Json second = {{"name", "second"}, {"path", FixtureFile("linking_2")}};

  EXPECT_TRUE(Run({first, second}).WaitForLog({"helper_1", "helper_2", "isolation: process"}));
  EXPECT_THAT(Davit({"check"}, {first, second}).err, HasSubstr("another build"));
  EXPECT_EQ(Davit({"check"}, {first, second.Merge({{"isolation", "process"}})}).err, "");
}

TEST(RunPathTest, ALibraryThatNeedsAnOriginRunPathIsExplained) {
  const auto check = Davit({"check"}, {{{"name", "p"}, {"path", FixtureFile("linking_origin")}}});
  EXPECT_EQ(check.status, 2);
  EXPECT_THAT(check.err, ContainsRegex("helper_1/libhelper.so is not used.*ORIGIN"));
}

TEST_F(FilesTest, EachCommandWarnsOfAnUnknownMemberOfTheManifest) {
  Puppet puppet("subject", ns());
  EXPECT_EQ(Davit({"check"}, {puppet.Entry()}).err, "");
  puppet.SetWatchMember("label_selector", "a=b");
  const std::string warning = R"(label_selector" is ignored; did you mean "labelSelector"?)";

  for (const auto& result :
       {Davit({"check"}, {puppet.Entry()}),
        Davit({"rbac", "-n", "a", "--service-account", "b"}, {puppet.Entry()}),
        testing::RunCommand({testing::DavitProgram(), "inspect", FixtureFile("misspelt")})}) {
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(warning));
  }
  EXPECT_TRUE(Run({puppet.Entry()}).WaitForLog({warning}));
}

}  // namespace
}  // namespace davit::test

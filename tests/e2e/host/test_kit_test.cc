// The promises of the test kit's real level that no test of the host would notice being broken.
#include <csignal>
#include <thread>

#include "davit/testing/cluster_test.h"

namespace davit::testing {
namespace {

using TestKitTest = ClusterTest;

TEST_F(TestKitTest, EachKindOfUserIsKnownByNameAndHasOnlyWhatWasGranted) {
  const Ref maps("v1", "ConfigMap", ns());
  for (const User& user : {cluster().NewUser(), cluster().NewCertificateUser("holder"),
                           cluster().ServiceAccountUser(ns(), "robot")}) {
    ApiClient as_user(cluster().WriteKubeconfig({.user = user}));
    EXPECT_THROW(as_user.List(maps), Forbidden) << user.name;
    cluster().Grant(user, Json::Array({Rule("", "configmaps", {"list"})}));
    EXPECT_TRUE(as_user.List(maps).empty());

    const auto lists = [&] { return cluster().Requests(user, "list", "configmaps"); };
    ASSERT_EQ(lists().size(), 2) << user.name;
    EXPECT_TRUE(Eventually([&] { return lists()[0].code == 403 && lists()[1].code == 200; }));
  }
}

TEST_F(TestKitTest, CompactionExpiresOldVersions) {
  const Json map = client().Create(Ref("v1", "ConfigMap", ns(), "a").With());
  cluster().Compact();
  // Only a list that the server's own cache cannot answer goes to etcd.
  const std::string target = "/api/v1/events?resourceVersionMatch=Exact&resourceVersion=" +
                             map.At("metadata.resourceVersion").AsString();
  EXPECT_EQ(client().Send("GET", target).status, 410);
}

TEST(ProcessTest, ACommandGetsItsInputAndEnvironmentButNotTheUsersKubeconfig) {
  setenv("KUBECONFIG", "/users/own", 1);
  const CommandResult result =
      RunCommand({"sh", "-c", "cat; echo \"$WORD${KUBECONFIG:-}\" >&2; exit 3"},
                 {.environment = {{"WORD", "given"}}, .input = "typed"});
  unsetenv("KUBECONFIG");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.out, "typed");
  EXPECT_EQ(result.err, "given\n");
}

TEST(ProcessTest, AProcessOutlivesTheThreadThatStartedIt) {
  std::optional<Process> process;
  std::jthread([&] {
    process.emplace(std::vector<std::string>{"sh", "-c", "echo up >&2; exec sleep 600"});
    EXPECT_TRUE(process->WaitForLog({"up"}));
  }).join();
  EXPECT_EQ(process->Terminate(), 128 + SIGTERM);
}

TEST(ProcessDeathTest, AProcessDiesWithATestThatIsKilled) {
  const TempDir folder;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The dying test is this program run anew, so it would make a folder of its own.
  setenv("DAVIT_TEST_FOLDER", folder.path().c_str(), 0);
  const auto start_and_die = [&] {
    const std::string shared = std::getenv("DAVIT_TEST_FOLDER");
    rmdir(folder.path().c_str());
    setenv("TMPDIR", shared.c_str(), 1);
    const Process process({"sh", "-c", "echo up >&2; exec sleep 600"});
    if (process.WaitForLog({"up"})) WriteFile(shared + "/pid", std::to_string(process.pid()));
    raise(SIGKILL);
  };
  EXPECT_EXIT(start_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  unsetenv("DAVIT_TEST_FOLDER");

  const std::string pid = ReadFile(folder / "pid");
  ASSERT_NE(pid, "");
  // An orphan that nobody has reaped yet has no command line.
  EXPECT_TRUE(Eventually([&] { return ReadFile("/proc/" + pid + "/cmdline").empty(); }));
}

}  // namespace
}  // namespace davit::testing

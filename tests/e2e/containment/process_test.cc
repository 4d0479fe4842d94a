// The process that host and plugins share is in a bad state: its standard error, its threads or its
// signals.
#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <filesystem>

#include "host/os/unique_fd.h"
#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {
namespace {

class StandardErrorTest : public PuppetTest, public ::testing::WithParamInterface<std::string> {
 protected:
  // The shell's redirection of standard error to the state that the parameter names.
  std::string Redirection() {
    if (GetParam() == "closed") return "2>&-";
    if (GetParam() == "full_disk") return "2>/dev/full";
    if (GetParam() == "stopped_terminal") {
      other_end_.Reset(posix_openpt(O_RDWR | O_NOCTTY));
      EXPECT_EQ(unlockpt(other_end_.get()), 0);
      const std::string path = ptsname(other_end_.get());
      terminal_.Reset(open(path.c_str(), O_RDWR | O_NOCTTY));
      EXPECT_EQ(tcflow(terminal_.get(), TCOOFF), 0);
      return "2>" + path;
    }
    const std::string path = folder_ / "pipe";
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    if (GetParam() == "closed_pipe") return "3<>" + path + " 2>" + path + " 3<&-";
    other_end_.Reset(open(path.c_str(), O_RDWR | O_NONBLOCK));
    while (write(other_end_.get(), "filling\n", 8) > 0) {
    }
    return "2>" + path;
  }

  HostProcess& Start(const std::vector<Json>& plugins) {
    std::filesystem::permissions(program_, std::filesystem::perms::owner_all);
    return StartHost(
        {.config = ConfigWith(plugins).Merge({{"stateDir", folder_.path()}}), .program = program_});
  }

  testing::TempDir folder_;
  os::UniqueFd other_end_;
  os::UniqueFd terminal_;
  const std::string program_ = folder_.Write(
      "davit", "#!/bin/sh\nexec '" + testing::DavitProgram() + "' \"$@\" " + Redirection() + "\n");
  Puppet puppet_{"subject", ns()};
};
INSTANTIATE_TEST_SUITE_P(States, StandardErrorTest,
                         ::testing::Values("full_pipe", "closed_pipe", "closed", "full_disk",
                                           "stopped_terminal"),
                         [](const auto& state) { return state.param; });

TEST_P(StandardErrorTest, TheHostWorksCountsLostLinesReplacesAChildAndStops) {
  const Json line = {{"level", "info"}, {"message", std::string(8000, 'x')}};
  puppet_.OnReconcile("chatty", {Invoke(DAVIT_OP_LOG, line, {{"times", 300}})});
  Puppet isolated("isolated", ns(), "process");
  isolated.OnReconcile("chatty", {Step("segfault")});
  HostProcess& host = Start({puppet_.Entry(), isolated.Entry()});
  Put("chatty");

  puppet_.Await(Reconciled("chatty"));
  EXPECT_TRUE(Eventually([&] { return host.Metric("davit_log_lost_lines_total") > 0; }));
  EXPECT_TRUE(Eventually([&] { return host.Metric("davit_plugin_restarts_total") > 0; }));
  EXPECT_EQ(host.Terminate(), 0);
}

TEST_P(StandardErrorTest, ACrashIsMarkedAndEndsTheHostWithItsOwnSignal) {
  puppet_.OnReconcile("fatal", {Step("segfault")});
  Put("fatal");
  HostProcess& host = Start({puppet_.Entry()});

  EXPECT_EQ(host.Wait(), 128 + SIGSEGV);
  EXPECT_NE(testing::ReadFile(folder_ / "subject.crashed"), "");
  EXPECT_EQ(testing::RunCommand({program_, "check", "-c", folder_ / "missing"}).status, 2);
}

using ProcessStateTest = PuppetTest;

TEST_F(ProcessStateTest, ACrashMarkThatCannotBeWrittenIsReportedWithTheCause) {
  const testing::TempDir state;
  Puppet puppet("subject", ns());
  puppet.OnReconcile("fatal", {Step("segfault")});
  HostProcess& host = Run({puppet.Entry()}, {{"stateDir", state / "gone"}});
  std::filesystem::remove(state / "gone");

  Put("fatal");

  EXPECT_TRUE(host.WaitForLog({"crash mark", "subject.crashed", "No such file or directory"}));
}

TEST_F(ProcessStateTest, SigtermOnAThreadWhereAPluginUnblockedItStopsTheHostInOrder) {
  Puppet puppet("subject", ns());
  puppet.OnReconcile("last", {Step("take-sigterm")});
  HostProcess& host = Run({puppet.Entry()});

  Put("last");

  EXPECT_EQ(host.Wait(), 0);
  puppet.Await(Began(DAVIT_HOOK_STOP));
}

TEST_F(ProcessStateTest, AHostWithoutThreadsFailsAChildsCallAndRefusesAReload) {
  Puppet greedy("greedy", ns());
  greedy.OnReconcile("use-up", {Step("use-up-threads")});
  Puppet isolated("isolated", ns(), "process");
  isolated.OnReconcile("call", {CreateStep("own-call", {{"handle", "instance"}})});
  HostProcess& host = Run({greedy.Entry({{"workers", 1}}), isolated.Entry({{"workers", 1}})});
  ProveWorking(isolated);
  Put("use-up");
  greedy.Await(Reconciled("use-up"));

  Put("call");
  isolated.Install("2");

  EXPECT_EQ(isolated.ResultOf("own-call")["status"], DAVIT_UNAVAILABLE);
  EXPECT_TRUE(host.WaitForLog({"reload refused", "cannot start a thread"}));
  EXPECT_EQ(ProveWorking(isolated)["version"], "1");
}

TEST_F(ProcessStateTest, AChildWithoutThreadsFailsAReconcileAndRunsItLater) {
  Puppet puppet("subject", ns(), "process");
  puppet.OnReconcile("", {Step("use-up-threads"), puppet.Block()});
  HostProcess& host = Run({puppet.Entry({{"workers", 4}})});
  Put("a");
  const Json child = puppet.Await({{"event", "waiting"}})["pid"];

  for (const char* name : {"b", "c", "d"}) Put(name);
  EXPECT_TRUE(host.WaitForLog({"the plugin's process cannot start a thread"}));
  puppet.Release();

  for (const char* name : {"b", "c", "d"}) EXPECT_EQ(puppet.Await(Reconciled(name))["pid"], child);
}

}  // namespace
}  // namespace davit::test

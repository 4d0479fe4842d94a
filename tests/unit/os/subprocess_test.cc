#include "host/os/subprocess.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <csignal>

namespace davit::os {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<Subprocess> Shell(const std::string& script, SpawnOptions options = {}) {
  options.program = "sh";
  options.arguments = {"sh", "-c", script};
  return std::move(*Subprocess::Spawn(options));
}

std::string Ending(Subprocess& child) {
  const auto status = child.Wait(90s);
  return status ? status->ToString() : "still running";
}

TEST(SubprocessTest, TellsHowTheChildEnded) {
  EXPECT_EQ(Ending(*Shell("exit $CODE$HOME", {.environment = {{"CODE", "3"}, {"HOME", {}}}})),
            "exit status 3");
  const auto sleeper = Shell("exec sleep 600");
  EXPECT_FALSE(sleeper->Wait(1ms));
  sleeper->Signal(SIGTERM);
  EXPECT_EQ(Ending(*sleeper), "signal SIGTERM");
}

TEST(SubprocessTest, TheChildGetsTheNamedDescriptorsAndNoOthers) {
  const UniqueFd inheritable(open("/dev/null", O_RDONLY));
  const UniqueFd high(fcntl(inheritable.get(), F_DUPFD, 100));
  const std::string script = "cd /proc/$$/fd && test -e 90 -a ! -e " +
                             std::to_string(inheritable.get()) + " -a ! -e " +
                             std::to_string(high.get());
  EXPECT_EQ(Ending(*Shell(script, {.descriptors = {{90, high.get()}}})), "exit status 0");
}

TEST(SubprocessTest, DestroyingItKillsAndReapsTheChild) {
  const pid_t pid = Shell("exec sleep 600")->pid();
  EXPECT_EQ(kill(pid, 0), -1);
}

TEST(SubprocessTest, AMissingProgramIsAnError) {
  const auto child = Subprocess::Spawn({.program = "/no/such/program"});
  ASSERT_FALSE(child);
  EXPECT_EQ(child.error().message, "cannot run /no/such/program: No such file or directory");
}

}  // namespace
}  // namespace davit::os

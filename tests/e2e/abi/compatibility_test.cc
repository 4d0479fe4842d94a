// Which files a host runs, and which it refuses.
#include <ostream>
#include <string>
#include <vector>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/scripted_server.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::ReadFile;
using ::testing::SizeIs;

using FrozenPluginTest = BothModesTest;
DAVIT_TEST_IN_BOTH_MODES(FrozenPluginTest);

TEST_P(FrozenPluginTest, EveryHookAndOperationOfLevel1StillWorks) {
  ScriptedServer web([](const net::Request&, Responder& out) { out.Send(200, "pong"); });
  client().Create(ConfigMap("seed").With(
      {{"metadata", {{"labels", {{"kind", "seed"}}}}}, {"data", {{"colour", "red"}}}}));

  HostProcess& host = Run({{{"name", "level1"},
                            {"path", FixtureFile("level1")},
                            {"isolation", isolation()},
                            {"config", {{"namespace", ns()}, {"url", web.url()}}}}});

  ASSERT_TRUE(Eventually([&] {
    return !host.LogLines({"level1 toured"}).empty() || !host.LogLines({"level1 surprise"}).empty();
  }));
  ASSERT_THAT(host.LogLines({"level1 surprise"}), IsEmpty());
  EXPECT_TRUE(host.WaitForLog({"level1 tombstone"}));
  EXPECT_TRUE(Eventually([&] { return host.LogLines({"level1 later"}).size() >= 2; }));
  EXPECT_TRUE(Eventually(
      [&] { return client().List({"v1", "Event", ns()}, "", "reason=Toured").size() == 1; }));
  ASSERT_THAT(web.requests(), SizeIs(1));
  EXPECT_EQ(web.requests()[0].body, "ping");
  EXPECT_EQ(host.Metric("level1_tours_total", {{"plugin", "level1"}}), 1);
  EXPECT_EQ(host.Metric("level1_depth"), 7);
  EXPECT_EQ(host.Metric("level1_seconds_sum"), 1.5);

  EXPECT_EQ(host.Terminate(), 0);
  for (const std::string hook : {"start", "change", "leading", "not-leading", "stop"}) {
    EXPECT_THAT(host.LogLines({"level1 " + hook, "abi=1"}), SizeIs(1)) << hook;
  }
}

using ToolchainTest = PuppetTest;

Json Fixture(const std::string& name, const std::string& file) {
  return {{"name", name}, {"path", FixtureFile(file)}};
}

TEST_F(ToolchainTest, PluginsFromFiveToolchainsWorkInOneProcess) {
  const Puppet in_c("c", ns());
  HostProcess& host =
      Run({Fixture("gcc", "gcc"), Fixture("clang", "clang"), Fixture("old", "old_string_abi"),
           Fixture("rust", "rust"), in_c.Entry()});

  const Json shared = client().Create(ConfigMap("shared").With(
      {{"metadata", {{"labels", {{"davit.dev/example", "my-plugin"}}}}}, {"data", {{"a", "1"}}}}));

  const Json expected = {{"libstdcxx", "caught its own exception"},
                         {"libstdcxx-old-strings", "caught its own exception"},
                         {"libcxx", "caught its own exception"},
                         {"davit.dev/keys", "1"}};
  const auto annotations = [&] { return client().Get(shared).At("metadata.annotations"); };
  EXPECT_TRUE(Eventually([&] { return annotations() == expected; })) << annotations();
  in_c.Await(Reconciled("shared"));
  for (const std::string name : {"gcc", "clang", "old"}) {
    EXPECT_TRUE(host.WaitForLog({"plugin=" + name, "thrown at the border"})) << name;
  }
}

TEST_F(ToolchainTest, TwoPluginsThatExportTheSameSymbolsEachReachTheirOwn) {
  HostProcess& host = Run({Fixture("first", "twin_1"), Fixture("second", "twin_2")});

  EXPECT_THAT(host.LogLines({"plugin=first", "function=1", "variable=1"}), SizeIs(1));
  EXPECT_THAT(host.LogLines({"plugin=second", "function=2", "variable=2"}), SizeIs(1));
}

TEST_F(ToolchainTest, OneFileRunsAsTwoInstancesWithTheirOwnState) {
  const Puppet first("first", ns());
  const Puppet second("second", ns());
  Run({first.Entry(), second.Entry({{"path", first.file()}})});

  Put("seen-by-both");

  EXPECT_EQ(first.Await(Reconciled("seen-by-both"))["pid"],
            second.Await(Reconciled("seen-by-both"))["pid"]);
}

struct LoadFault {
  std::string name;   // Also that of its fixture, unless it has `content`.
  std::string cause;  // A part of the message.
  std::string (*content)() = nullptr;
};

void PrintTo(const LoadFault& fault, std::ostream* out) { *out << fault.name; }

class LoadFaultTest : public PuppetTest, public ::testing::WithParamInterface<LoadFault> {
 protected:
  static void ExpectRefusal(const std::vector<std::string>& arguments) {
    std::vector<std::string> command = {testing::DavitProgram()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const testing::CommandResult result = testing::RunCommand(command, {}, testing::kPatience);
    EXPECT_EQ(result.status, 2) << arguments[0];
    EXPECT_THAT(result.err, HasSubstr("suspect.so")) << arguments[0];
    EXPECT_THAT(result.err, HasSubstr(GetParam().cause)) << arguments[0];
  }
};

TEST_P(LoadFaultTest, EndsEachCommandWithStatus2AndNamesFileAndCause) {
  const LoadFault& fault = GetParam();
  const testing::TempDir folder;
  const std::string file = folder.Write(
      "suspect.so", fault.content != nullptr ? fault.content() : ReadFile(FixtureFile(fault.name)));

  ExpectRefusal({"inspect", file});
  for (const char* isolation : {"none", "process"}) {
    SCOPED_TRACE(isolation);
    Json config = ConfigWith({{{"name", "broken"}, {"path", file}, {"isolation", isolation}}});
    config.Set("server.address", "127.0.0.1:0");
    const std::string config_file = folder.Write("config.json", config.Dump());
    ExpectRefusal({"check", "--config", config_file});
    ExpectRefusal({"run", "--config", config_file, "--kubeconfig", cluster().kubeconfig()});
  }
}

std::string FirstHalf() { return Puppet::Build("1").substr(0, Puppet::Build("1").size() / 2); }
std::string AllButOneByte() { return Puppet::Build("1").substr(0, Puppet::Build("1").size() - 1); }
std::string Prose() { return std::string(200, 'x') + "\n"; }
std::string Nothing() { return ""; }
std::string AProgram() { return ReadFile("/bin/true"); }
std::string ForAnotherProcessor() {
  constexpr size_t kMachineOffset = 18;
  constexpr char kS390 = 22;
  std::string content = Puppet::Build("1");
  content[kMachineOffset] = kS390;
  return content;
}

INSTANTIATE_TEST_SUITE_P(Faults, LoadFaultTest,
                         ::testing::ValuesIn(std::vector<LoadFault>{
                             {"no_entry", "davit_plugin_entry"},
                             {"future_level", "level 99"},
                             {"short_table", "table"},
                             {"null_hook", "null"},
                             {"null_table", "table"},
                             {"no_manifest", "manifest"},
                             {"invalid_manifest", "resource"},
                             {"unresolved_symbol", "defined_nowhere"},
                             {"crash_on_load", "SIGSEGV"},
                             {"exit_on_load", "exit status 0"},
                             {"crash_in_manifest", "SIGABRT"},
                             {"half_a_file", "truncated", FirstHalf},
                             {"one_byte_short", "truncated", AllButOneByte},
                             {"text", "ELF", Prose},
                             {"empty", "empty", Nothing},
                             {"program", "executable", AProgram},
                             {"foreign", "processor", ForAnotherProcessor}}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace davit::test

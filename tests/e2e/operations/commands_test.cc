#include <gmock/gmock.h>

#include <map>

#include "davit/testing/cluster_test.h"
#include "tests/e2e/operations/support.h"
#include "tests/support/scripted_server.h"

namespace davit::test {
namespace {

using ::testing::AllOf;
using testing::CommandResult;
using ::testing::ContainsRegex;
using testing::Eventually;
using ::testing::HasSubstr;
using ::testing::Not;

CommandResult Davit(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), testing::DavitProgram());
  return testing::RunCommand(arguments);
}

class CommandTest : public ::testing::Test {
 protected:
  CommandResult Check(const std::string& config) {
    return Davit({"check", "--config", folder_.Write("my config.yaml", config)});
  }

  void ExpectSchemaMatchesReader(const Json& schema, const std::string& before,
                                 const std::string& after);

  testing::TempDir folder_;
};

TEST_F(CommandTest, CheckNamesThePluginsOfAValidConfig) {
  const CommandResult result = Check(
      "\xEF\xBB\xBF---\r\nplugins:\r\n- name: lease-labeler\r\n  config: {label: 123}\r\n"
      "- name: vip-release\r\n  config:\r\n- {name: absent, enabled: no}\r\n");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("is valid, with 2 plugins"), HasSubstr("vip-release.so"),
                                ContainsRegex("absent .* disabled")));
}

TEST_F(CommandTest, ABadConfigEndsCheckAndRunWithStatus2AndOneLine) {
  folder_.Write("text.so", "no plugin");
  const std::string labeler = "plugins:\n- name: lease-labeler\n  config:\n";
  for (const auto& [config, message] : std::map<std::string, std::string>{
           {"plugins: []\nlogs: {}\n",
            "config.yaml:2:1: unknown key \"logs\"; did you mean \"log\""},
           {"plugins:\n- {name: a, workers: many}\n", "config.yaml:2:22: .*a whole number"},
           {labeler + "    lable: a\n", "config.yaml:4:5: .*did you mean \"label\""},
           {labeler + "    label: a b\n", "config.yaml:4:12: .*label"},
           {labeler, "config.yaml:3:3: .*\"label\" is required"},
           {"plugins:\n- name: absent\n", "config.yaml:2:3: .*no such file: .*absent.so"},
           {"plugins:\n- name: lease-labeller\n", "did you mean \"lease-labeler\""},
           {"plugins:\n- {name: a, path: text.so}\n", "config.yaml:2:3: .*text.so: "}}) {
    const CommandResult checked = Check(config);
    EXPECT_EQ(checked.status, 2) << config;
    EXPECT_THAT(checked.err, ContainsRegex("^[^\n]*" + message + "[^\n]*\n$"));
    const CommandResult ran = Davit({"run", "--config", folder_ / "my config.yaml", "--kubeconfig",
                                     testing::ClusterTest::cluster().kubeconfig()});
    EXPECT_EQ(ran.status, 2) << config;
    EXPECT_THAT(ran.err, ContainsRegex(message));
  }
}

TEST_F(CommandTest, WrongArgumentsEndWithStatus2) {
  const std::string config = folder_.Write("c.yaml", "plugins: []");
  for (const auto& [arguments, message] : std::map<std::vector<std::string>, std::string>{
           {{"check", "--config", folder_ / "absent.yaml"}, "absent.yaml"},
           {{"inspect", "absent"}, "absent.so"},
           {{"rbac", "--config", config, "--namespace", "A", "--service-account", "a"}, "\"A\""},
           {{"status", "--address", "127.0.0.1:port"}, "HOST:PORT"}}) {
    const CommandResult result = Davit(arguments);
    EXPECT_EQ(result.status, 2) << arguments[0];
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST_F(CommandTest, EveryCommandsHelpHasAnExample) {
  for (const std::string name : {"run", "check", "inspect", "rbac", "new", "status", "version"}) {
    const CommandResult result = Davit({name, "--help"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.out, ContainsRegex("Example.*davit " + name));
  }
}

TEST_F(CommandTest, InspectShowsSettingsWatchesAndPermissions) {
  EXPECT_THAT(Davit({"inspect", "lease-labeler"}).out, ContainsRegex("label +string +.required."));
  EXPECT_THAT(Davit({"inspect", "nodeca-daemon"}).out,
              AllOf(ContainsRegex("statusResource.name +string +\"cluster\""),
                    HasSubstr("NodeCADaemonController"), ContainsRegex("node-ca +create, patch")));
  const Json manifest = Json::Parse(Davit({"inspect", "vip-release", "-o", "json"}).out);
  EXPECT_EQ(manifest["watches"][0]["resource"], "vpcipclaims");
  EXPECT_EQ(manifest.At("configSchema.properties.finalizer.default"), true);
}

// `before` and `after` are the YAML around the mapping that `schema` describes.
void CommandTest::ExpectSchemaMatchesReader(const Json& schema, const std::string& before,
                                            const std::string& after) {
  const std::string refusal = Check(before + "qqqqqqqqqq: 1" + after).err;
  const size_t list = refusal.find("one of: ");
  ASSERT_NE(list, std::string::npos) << refusal;
  const Json reader_keys = ParseYaml("[" + refusal.substr(list + 8) + "]").at(0);
  EXPECT_EQ(reader_keys.size(), schema["properties"].size()) << refusal;
  for (const auto& [key, property] : schema["properties"].members()) {
    EXPECT_TRUE(reader_keys.Contains(key)) << key;
    const auto status_with = [&, &key = key](const Json& value) {
      return Check(before + key + ": " + value.Dump() + after).status;
    };
    if (property.Has("properties")) {
      ExpectSchemaMatchesReader(property, before + key + ": {", "}" + after);
    }
    if (property.Has("default")) {
      EXPECT_EQ(status_with(property["default"]), 0) << key;
    }
    for (const Json& choice : property["enum"].items()) EXPECT_EQ(status_with(choice), 0) << key;
    for (const auto& [bound, step] : {std::pair("minimum", -1), {"maximum", 1}}) {
      if (!property.Has(bound)) continue;
      EXPECT_EQ(status_with(property[bound]), 0) << key;
      EXPECT_EQ(status_with(property[bound].AsInt() + step), 2) << key;
    }
  }
}

TEST_F(CommandTest, TheSchemaForEditorsHasTheReadersKeysChoicesAndBounds) {
  const Json schemas =
      Json::Parse(testing::ReadFile(kDeployDir + "/config.schema.json"))["definitions"];
  ExpectSchemaMatchesReader(schemas["host"], "{plugins: [], ", "}");
  // It must be shardable.
  const std::string examples = testing::InstallPrefix() + "/lib/davit/examples";
  ExpectSchemaMatchesReader(
      schemas["plugin"],
      "{pluginDirs: ['" + examples + "'], webhooks: {url: 'https://a'}, plugins: [{name: cronjob, ",
      "}]}");
}

CommandResult StatusFrom(const std::string& body, const std::string& output = "table") {
  const ScriptedServer server([&](const net::Request&, Responder& to) { to.Send(200, body); });
  return Davit({"status", "--address", server.address(), "-o", output});
}

TEST(StatusTest, ShowsErrorsAndKeepsControlCharactersOffTheTerminal) {
  const std::string status = R"({"leader": true, "plugins": [{"name": "a", "state": "running",
    "controllers": [{"name": "c", "reconciles": 9, "errors": 4, "longestRunningSeconds": 61,
      "lastError": {"key": "n/x", "message": "bad\u001b[2J\nline)"
                             "\xC2\x9B"
                             R"(", "secondsAgo": 90.2},
      "failingKeys": [{"key": "n/x", "failures": 4}]}]}]})";
  EXPECT_THAT(StatusFrom(status).out,
              AllOf(HasSubstr(R"(last error of c, 1m30s ago, for n/x: bad\x1b[2J\nline\xc2\x9b)"),
                    HasSubstr("keeps failing: n/x (4x)"), HasSubstr("began 1m1s ago")));
  const std::string json = StatusFrom(status, "json").out;
  EXPECT_THAT(json, Not(HasSubstr("\xC2\x9B")));
  EXPECT_EQ(Json::Parse(json), Json::Parse(status));
}

TEST(StatusTest, FailsWhenNoHostOrSomethingElseAnswers) {
  const testing::ReservedPort port;
  const CommandResult silent = Davit({"status", "--address", port.address()});
  EXPECT_EQ(silent.status, 1);
  EXPECT_THAT(silent.err, HasSubstr("no host answers at " + port.address()));
  const CommandResult foreign = StatusFrom("<html>");
  EXPECT_EQ(foreign.status, 1);
  EXPECT_THAT(foreign.err, HasSubstr("is not Davit"));
}

class LiveStatusTest : public testing::ClusterTest {
 protected:
  static void ExpectStatus(const testing::HostProcess& host,
                           const ::testing::Matcher<std::string>& matcher) {
    std::string text;
    EXPECT_TRUE(Eventually([&] {
      return matcher.Matches(text = Davit({"status", "--address", host.address()}).out);
    })) << text;
  }
};

TEST_F(LiveStatusTest, SaysWhyAPluginDoesNothing) {
  const Json config = testing::ConfigWith({LabelerFor("typo")});
  testing::HostProcess& leader = StartHost({.config = config});
  ExpectStatus(leader, AllOf(ContainsRegex("Leader: +this host"),
                             ContainsRegex("lease-labeler +[0-9.]+ +running +none"),
                             HasSubstr("there are no leases.coordination.k8s.io in namespace typo"),
                             ContainsRegex("nodes +- +- +yes .* ago +lease-labeler")));
  ExpectStatus(StartHost({.config = config}),
               AllOf(HasSubstr("this host is a standby"), HasSubstr("only the leader reconciles")));
  leader.WriteConfig(testing::ConfigWith({{{"name", "absent"}}}));
  ExpectStatus(leader, ContainsRegex("Reload: +refused.*absent.so"));
}

TEST_F(LiveStatusTest, TheHostNamesEachMissingPermissionWithItsPlugin) {
  const testing::User user = cluster().NewUser();
  cluster().Grant(user, Json::Array({testing::Rule("", "nodes", {"list", "watch"}),
                                     testing::Rule("coordination.k8s.io", "leases", {"*"})}));
  const testing::HostProcess& host =
      StartHost({.config = testing::ConfigWith({LabelerFor(ns())})}, {.user = user});
  EXPECT_TRUE(host.WaitForLog({"missing permission", "patch nodes", "lease-labeler"}));
  ExpectStatus(host, HasSubstr("missing permission: patch nodes"));
  EXPECT_EQ(host.LogLines({"missing permission"}).size(), 1);
}

}  // namespace
}  // namespace davit::test

#include "host/config/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "host/config/settings.h"
#include "host/config/settings_schema.h"
#include "host/yaml/yaml.h"

namespace davit::config {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

class ConfigTest : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  HostConfig Load(const std::string& text) {
    std::ofstream(folder_ + "/c.yaml") << text;
    return LoadConfig(folder_ + "/c.yaml");
  }

  void ExpectRefusals(const Cases& cases) {
    for (const auto& [text, message] : cases) {
      EXPECT_THAT([&] { Load(text); },
                  ::testing::ThrowsMessage<base::StatusError>(HasSubstr(message)))
          << text.substr(0, 200);
    }
  }

  const std::string folder_ = ::testing::TempDir() + "davit config " + std::to_string(getpid());
};

TEST_F(ConfigTest, ShardsAreBoundedAndNeedLeaderElection) {
  std::string most = "plugins:\n- {name: off, shards: 64, enabled: false}\n";
  for (int i = 0; i < 16; ++i) most += "- {name: p" + std::to_string(i) + ", shards: 64}\n";
  EXPECT_EQ(Load(most).plugins.back().options.shards, 64);
  EXPECT_EQ(Load("plugins: [{name: a}]").plugins[0].options.shards, 0);
  ExpectRefusals({{most + "- {name: a, shards: 1}", "plugins[17].shards: all plugins together"},
                  {"plugins: [{name: a, shards: 65}]", "shards: must be from 0 to 64, not 65"},
                  {"plugins: [{name: a, shards: -1}]", "shards: must be from 0 to 64"},
                  {"{plugins: [{name: a, shards: 1}], leaderElection: {enabled: false}}",
                   "plugins[0].shards: needs leader election"}});
}

TEST_F(ConfigTest, OnlyPluginsIsRequired) {
  const HostConfig config = Load("plugins:\n- name: a\n");
  EXPECT_EQ(config.server_address, "127.0.0.1:8080");
  EXPECT_TRUE(config.election_enabled);
  EXPECT_EQ(config.election, election::Settings{});
  EXPECT_EQ(config.state_dir, "");
  ASSERT_EQ(config.plugins.size(), 1);
  EXPECT_EQ(config.plugins[0].options, plugin::Options{.name = "a"});
  EXPECT_TRUE(config.plugins[0].enabled);
  EXPECT_THAT(config.plugins[0].place, EndsWith("c.yaml:2:3"));
  EXPECT_TRUE(Load("plugins:").plugins.empty());
}

TEST_F(ConfigTest, ReadsEverySetting) {
  const HostConfig config = Load(R"(
apiVersion: davit.dev/v1
kind: HostConfig
pluginDirs: [/opt/p, my plugins]
stateDir: état
server: {address: "[::1]:9000"}
client: {qps: "2.5", burst: 7}
cacheSyncTimeout: 500ms
shutdownTimeout: 1m30s
leaderElection: {enabled: no, name: a.b, namespace: "123", leaseDuration: 4s, renewDeadline: 3s,
                 retryPeriod: 1s}
log: {level: DEBUG, format: json}
plugins:
  - {name: a, path: x/a.so, enabled: "false", workers: "8", dryRun: yes, isolation: process,
     reconcileTimeout: 5s, onPanic: fatal}
)");
  EXPECT_THAT(config.plugin_dirs, ElementsAre("/opt/p", folder_ + "/my plugins"));
  EXPECT_EQ(config.state_dir, folder_ + "/état");
  EXPECT_EQ(config.server_address, "[::1]:9000");
  EXPECT_EQ(config.cache_sync_timeout, 500ms);
  EXPECT_EQ(config.shutdown_timeout, 90s);
  EXPECT_FALSE(config.election_enabled);
  EXPECT_EQ(config.election, (election::Settings{"a.b", "123", 4s, 3s, 1s}));
  EXPECT_EQ(config.log_level, observe::LogLevel::kDebug);
  EXPECT_EQ(config.log_format, observe::LogFormat::kJson);
  ASSERT_EQ(config.plugins.size(), 1);
  EXPECT_EQ(config.plugins[0].path, "x/a.so");
  EXPECT_FALSE(config.plugins[0].enabled);
  EXPECT_EQ(config.plugins[0].options,
            (plugin::Options{
                "a", 8, true, plugin::Isolation::kProcess, 5s, plugin::OnPanic::kFatal, {2.5, 7}}));
}

TEST_F(ConfigTest, APluginsOwnClientAndLogLevelWinOverTheHosts) {
  const HostConfig config = Load(R"(
client: {qps: 5, burst: 50}
plugins:
  - {name: a, client: {qps: 1}, logLevel: debug}
  - {name: b, client: {burst: 2}, logLevel: ""}
  - {name: c, client: {qps: 0}}
)");
  EXPECT_EQ(config.plugins[0].options.client, (plugin::ClientLimit{1, 0}));
  EXPECT_EQ(config.plugins[1].options.client, (plugin::ClientLimit{5, 2}));
  EXPECT_EQ(config.plugins[2].options.client, plugin::ClientLimit());
  EXPECT_EQ(config.plugins[0].options.log_level, observe::LogLevel::kDebug);
  EXPECT_EQ(config.plugins[1].options.log_level, std::nullopt);
}

TEST_F(ConfigTest, MistakesAreNamedWithFileLineAndCause) {
  ExpectRefusals({
      {"", "the key \"plugins\" is required"},
      {"plugin: []", "c.yaml:1:1: unknown key \"plugin\"; did you mean \"plugins\"?"},
      {"plugins:\n- name: a\n  worker: 2", "c.yaml:3:3: plugins[0]: unknown key \"worker\"; did"},
      {"plugins:\n- name: a\n  workers: 0", "c.yaml:3:12: plugins[0].workers: must be from 1"},
      {"plugins: [{name: a, isolation: proces}]", "did you mean \"process\"?"},
      {"plugins: [{name: a, config: [x]}]", "plugins[0].config: expected a mapping"},
      {"plugins: {name: a}", "plugins: expected a list"},
      {"plugins: [a]", "write \"- name: a\""},
      {"plugins: [{path: a.so}]", "the key \"name\" is required"},
      {"shutdownTimeout: 30\nplugins:", "c.yaml:1:18: shutdownTimeout: \"30\" is not a duration"},
      {"shutdownTimeout: -1s\nplugins:", "must be more than 0s"},
      {"server: {address: 8080}\nplugins:", "expected HOST:PORT"},
      {"server: {address: '[foo]:0'}\nplugins:", "expected HOST:PORT"},
      {"server: {address: 'a:65536'}\nplugins:", "expected HOST:PORT"},
      {"server: {address: 'http://a:80'}\nplugins:", "expected HOST:PORT"},
      {"server: {tls: {certFile: a}}\nplugins:", "needs both certFile and keyFile"},
      {"plugins: [{name: a, serviceAccount: b/c}]", "ServiceAccount in the host's namespace"},
      {"client: {qps: -1}\nplugins:", "client.qps: must be 0 or"},
      {"leaderElection: {name: A_b}\nplugins:", "is not a Lease's name"},
      {"apiVersion: v1\nkind: Config\nclusters: []", "expected \"HostConfig\", found \"Config\""},
      {"plugins: []\n#" + std::string(1U << 20U, 'x'), "larger than the limit"},
  });
}

TEST_F(ConfigTest, TyposAndPasteAndMergeMistakesAreNamed) {
  const std::string no_space = "a space is missing after \":\"";
  ExpectRefusals({
      {"plugins:\n- name:a", no_space},
      {"plugins:\n- name:a\n  config:\n    label: b", "c.yaml:2:7: " + no_space},
      {"plugins: [{name:a}]", no_space},
      {"plugins:\n- name: a\n  workers:2\n", no_space},
      {"plugins:\n- name: a\n  config:\n    label:b\n", no_space},
      {"plugins:\n  -name: a", "a space is missing after \"-\""},
      {"plugins:\n- name=a", "write \"key: value\""},
      {"plugins:\n  \u2013 name: a", "an en dash"},
      {"plugins:\n  \u2013 name: a\n    workers: 2", "c.yaml:2:3: an en dash"},
      {"plugins:\n\u2013 name: a\n\u2013 name: b", "an en dash"},
      {"plugins:\n- name: a\u2011b", "typographic dash"},
      {"plugins:\n- name: \u201ca\u201d", "a curly quote"},
      {"plugins:\n- name:\u00a0a", "a no-break space"},
      {"plugins:\n-\u00a0name: a", "a no-break space"},
      {"plugins:\n- name: a\n\u00a0\u00a0config: {}", "a no-break space"},
      {"plugins:\n- name: a\n  \u200bconfig: {}", "a zero-width space"},
      {"plugins:\n- name: a\n  workers: 2\u200b", "a zero-width space"},
      {"plugins:\n<<<<<<< HEAD\n- name: a\n=======\n- name: b\n>>>>>>> x",
       "c.yaml:2:1: this is a Git conflict"},
      {"plugins:\n- name: a\n=======\n- name: b\n", "c.yaml:3:1: this is a Git conflict"},
      {"plugins:\npluginDirs: [\n<<<<<<< HEAD\na,\n=======\nb\n>>>>>>> x\n]", "Git conflict"},
      {"// why\n{\"plugins\": []}", "a comment begins with #"},
      {"{\"plugins\": [] // why\n}", "a comment begins with #"},
      {"{\"log\": {}, // why\n\"plugins\": []}", "a comment begins with #"},
      {"{\"log\": {}, /* why */ \"plugins\": []}", "a comment begins with #"},
      {"{\"plugins\": [], \"pluginDirs\": [ // why\n\"a\"]}", "a comment begins with #"},
      {"plugins:\n- name: a\n  workers: 2 // why", "a comment begins with #"},
  });
}

TEST_F(ConfigTest, NamesMustBeDistinctAndSafeAsFileNames) {
  ExpectRefusals({
      {"plugins:\n- name: a\n- name: a", "c.yaml:3:9: plugins[1].name: duplicate name \"a\""},
      {"plugins: [{name: ../a}]", "is a file"},
      {"plugins: [{name: a.so}]", "is a file"},
      {"plugins: [{name: ..}]", "is not a plugin's name"},
      {"plugins: [{name: a b}]", "is not a plugin's name"},
      {"plugins: [{name: ''}]", "is not a plugin's name"},
  });
}

TEST_F(ConfigTest, UnsafeElectionTimingsAreRefused) {
  ExpectRefusals({
      {"leaderElection: {leaseDuration: 10s}\nplugins:", "must be longer than renewDeadline (10s)"},
      {"leaderElection: {renewDeadline: 20s}\nplugins:", "leaderElection.renewDeadline: lease"},
      {"leaderElection: {retryPeriod: 9s}\nplugins:", "1.2 times retryPeriod (9s)"},
      {"leaderElection: {retryPeriod: 0s}\nplugins:", "must be more than 0s"},
  });
}

constexpr std::string_view kSchema = R"({"type": "object", "required": ["label"], "properties": {
  "label": {"type": "string", "minLength": 1, "maxLength": 4, "description": "The key."},
  "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 2},
  "ratio": {"type": "number"},
  "loud": {"type": "boolean"},
  "mode": {"type": "string", "enum": ["fast", "safe"]},
  "word": {"type": "string", "pattern": "^([a-z]|\\d)+$"},
  "wait": {"type": "string", "format": "duration"},
  "tags": {"type": "array", "items": {"type": "string"}},
  "data": {"type": "object", "additionalProperties": {"type": "string"}},
  "free": {"type": "object", "additionalProperties": true},
  "target": {"type": "object", "properties": {"name": {"type": "string", "default": "1.0"}}}}})";

std::shared_ptr<const PluginSettings> Settings(const std::string& yaml) {
  return NewPluginSettings(yaml::YamlNode::Parse(yaml, "f"));
}

std::string Resolve(const std::string& yaml, std::string_view schema = kSchema) {
  try {
    return Settings(yaml)->Resolve(json::JsonView::Trusted(schema));
  } catch (const base::StatusError& error) {
    return error.what();
  }
}

TEST(PluginSettingsTest, DefaultsAreFilledInAtEveryDepth) {
  EXPECT_EQ(Resolve("label: éééé\ncount:"),
            R"({"count":2,"label":"éééé","target":{"name":"1.0"}})");
}

TEST(PluginSettingsTest, TheSchemaAndNotTheYamlSpellingDecidesTypes) {
  const std::string expected =
      R"({"count":3,"data":{"a":"no","b":"1"},"free":{"x":[1,"2",true]},"label":"1.10",)"
      R"("loud":true,"ratio":0.5,"tags":["007"],"target":{"name":"1.0"},"wait":"1m30s"})";
  EXPECT_EQ(Resolve(expected), expected);
  EXPECT_EQ(Resolve("{wait: 90s, tags: [007], ratio: '.50', loud: yes, label: 1.10, count: '3',"
                    " free: {x: [1, '2', True]}, data: {b: 1, a: no}}"),
            expected);
}

TEST(PluginSettingsTest, EachRuleOfTheSchemaIsEnforced) {
  for (const auto& [text, message] : Cases{
           {"count: 1", "the setting \"label\" is required: The key."},
           {"lable: a", "f:1:1: unknown key \"lable\"; did you mean \"label\"?"},
           {"label: ''", "at least 1 characters"},
           {"label: abcde", "at most 4 characters"},
           {"label: a\ncount: 0", "f:2:8: count: must be at least 1, not 0"},
           {"label: a\ncount: 10", "must be at most 9"},
           {"label: a\nmode: fats", "did you mean \"fast\"?"},
           {"label: a\nword: a-1", "does not match the pattern"},
           {"label: a\nword: \"a\\n\"", "does not match the pattern"},
           {"label: a\nwait: 5", "is not a duration"},
           {"label: a\nwait: -5s", "cannot be negative"},
           {"label: a\ntags: x", "tags: expected a list"},
           {"label: a\ndata: {k: [x]}", "data.k: expected a string"},
           {"label: a\ndata: {k: }", "data.k: a value is missing"},
           {"label: a\ntarget: {nam: x}", "target: unknown key"},
       }) {
    EXPECT_THAT(Resolve(text), HasSubstr(message)) << text;
  }
}

TEST(PluginSettingsTest, ALongValueMeetsAPatternWithoutACrash) {
  EXPECT_THAT(Resolve("label: a\nword: " + std::string(500'000, 'a') + "-"), HasSubstr("pattern"));
}

TEST(PluginSettingsTest, APluginWithoutASchemaTakesNoSettings) {
  EXPECT_EQ(Resolve("", ""), "{}");
  EXPECT_THAT(Resolve("a: 1", ""), HasSubstr("takes no settings"));
}

TEST(PluginSettingsTest, LocatesASettingOrItsNearestParent) {
  const auto settings = Settings("a: 1\nb:\n  c: [x, y]\n");
  EXPECT_EQ(settings->Locate({"b", "c", "1"}), "f:3:10");
  EXPECT_EQ(settings->Locate({"b", "absent", "deeper"}), "f:3:3");
  EXPECT_EQ(settings->Locate({"a", "deeper"}), "f:1:4");
}

TEST(SettingsSchemaTest, AcceptsTheSubsetAndNoSchemaAtAll) {
  EXPECT_TRUE(CheckSchema(json::JsonView::Trusted(kSchema)));
  EXPECT_TRUE(CheckSchema({}));
}

TEST(SettingsSchemaTest, RefusesWhatItWouldNotEnforce) {
  for (const auto& [property, message] : Cases{
           {R"({"oneOf":[]})", "configSchema.properties.a: the keyword \"oneOf\" is not supported"},
           {R"({"type":"int"})", "unknown type"},
           {R"({"type":["string"]})", "\"type\" cannot be"},
           {R"({"type":"string","minimum":1})", "needs the type integer or number"},
           {R"({"type":"string","format":"uri"})", "only supported format"},
           {R"({"type":"string","pattern":"("})", "not a regular expression"},
           {R"({"type":"integer","default":"x"})", "does not have the declared type"},
           {R"({"type":"object","required":["b"]})", "not among the properties"},
           {"1", "must be an object"},
       }) {
    const std::string schema = R"({"type":"object","properties":{"a":)" + property + "}}";
    const base::Status status = CheckSchema(json::JsonView::Trusted(schema));
    ASSERT_FALSE(status) << property;
    EXPECT_THAT(status.error().message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace davit::config

// The compatibility promise: what worked with release 0.1.0 works now.
//
// 0.1.0/sdk holds that release's headers and templates, and 0.1.0/stored a config and Leases in its
// forms. Never edit them: if a test here fails, fix the host or the SDK.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "davit/testing/cluster_test.h"

namespace davit::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;

constexpr const char* kPlugin = BUILT_DIR "/template-c-released.so";

// Returns the command's standard output. Throws if it fails.
std::string MustRun(const std::vector<std::string>& command, const ProcessOptions& options = {}) {
  const CommandResult result = RunCommand(command, options);
  if (result.status == 0) return result.out;
  throw std::runtime_error(::testing::PrintToString(command) + " failed:\n" + result.out +
                           result.err);
}

std::string Sha256(const std::string& bytes) {
  const TempDir folder;
  return MustRun({"sha256sum", folder.Write("bytes", bytes)}).substr(0, 64);
}

TEST(ReleasedFilesTest, NoneIsEditedAddedOrRemoved) {
  std::vector<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(RELEASED_DIR)) {
    if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(RELEASED_DIR));
  }
  std::ranges::sort(files);
  files.insert(files.begin(), "sha256sum");

  EXPECT_EQ(Sha256(MustRun(files, {.directory = RELEASED_DIR})),
            "e5cdde910556f5a5998a3e143a4abd13b11da27c6b10e0ecffac3d853b1db0a5");
}

// ---- Plugins -----------------------------------------------------------------------------------

// A released template's language, and the SDK that it is built against.
class TemplateTest : public ClusterTest,
                     public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  // Returns the plugin's file.
  std::string Build() const {
    const auto& [language, sdk] = GetParam();
    if (language != "rust") return BUILT_DIR "/template-" + language + "-" + sdk + ".so";

    fs::copy(RELEASED_DIR "/sdk/templates/rust", project_.path(), fs::copy_options::recursive);
    const ProcessOptions in_project = {.environment = {{"CARGO_TARGET_DIR", std::nullopt}},
                                       .directory = project_.path()};
    MustRun({DAVIT_CARGO, "build", "--offline"}, in_project);
    return project_ / "target/debug/libmy_plugin.so";
  }

  void ExpectItDoesItsJob(const std::string& plugin, const std::string& isolation) {
    SCOPED_TRACE("isolation: " + isolation);
    HostProcess& host =
        StartHost({.config = ConfigWith(
                       {{{"name", "my-plugin"}, {"path", plugin}, {"isolation", isolation}}})});
    const Json map =
        client().Create(Ref("v1", "ConfigMap", ns(), isolation)
                            .With({{"metadata", {{"labels", {{"davit.dev/example", "my-plugin"}}}}},
                                   {"data", {{"a", "\"quoted\"\n"}, {"b", "\u00e9"}}}}));
    const auto counts = [&](const char* keys) {
      return Eventually(
          [&] { return client().Get(map)["metadata"]["annotations"]["davit.dev/keys"] == keys; });
    };

    ASSERT_TRUE(counts("2"));
    client().Patch(map, {{"data", nullptr}});
    EXPECT_TRUE(counts("0"));
    EXPECT_EQ(host.Terminate(), 0);
    EXPECT_EQ(RequestsOf(host, "patch", "configmaps").size(), 2U);
    client().Delete(map);
  }

 private:
  TempDir project_;
};

TEST_P(TemplateTest, ItPassesTheReleasedTestsAndDoesItsJob) {
  const std::string plugin = Build();

  EXPECT_THAT(MustRun({BUILT_DIR "/released_template_test"},
                      {.environment = {{"PLUGIN_FILE", plugin}, {"GTEST_FILTER", std::nullopt}}}),
              HasSubstr(" 4 tests."));
  ExpectItDoesItsJob(plugin, "none");
  ExpectItDoesItsJob(plugin, "process");
}

// The released Rust template holds its own bindings, so no later SDK can affect it.
INSTANTIATE_TEST_SUITE_P(Released, TemplateTest,
                         ::testing::Values(std::tuple("c", "released"), std::tuple("c", "current"),
                                           std::tuple("cpp", "released"),
                                           std::tuple("cpp", "current"),
                                           std::tuple("rust", "released")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param) + "_sdk";
                         });

TEST(ReleasedProjectTest, ItBuildsWithTheCurrentCMakePackageAndItsConfigIsValid) {
  const TempDir project;
  for (const std::string part : {"c", "shared"}) {
    fs::copy(RELEASED_DIR "/sdk/templates/" + part, project.path(), fs::copy_options::recursive);
  }
  // With no C++ compiler it leaves out its tests, which TemplateTest runs.
  const ProcessOptions in_project = {.environment = {{"CXX", "/bin/false"}},
                                     .directory = project.path()};

  MustRun({DAVIT_CMAKE, "-B", "build", "-DCMAKE_PREFIX_PATH=" + InstallPrefix()}, in_project);
  MustRun({DAVIT_CMAKE, "--build", "build"}, in_project);

  EXPECT_NO_THROW(MustRun({DavitProgram(), "check", "--config", "davit.yaml"}, in_project));
}

// ---- Stored forms ------------------------------------------------------------------------------

class StoredFormTest : public ClusterTest {
 protected:
  static std::string Stored(const std::string& name) {
    return ReadFile(RELEASED_DIR "/stored/" + name);
  }

  // A crash mark is NAME.crashed in stateDir. It holds the SHA-256 of the plugin's file, in hex.
  void MarkCrashed(const std::string& name, const std::string& plugin_bytes) const {
    folder_.Write("state/" + name + ".crashed", Sha256(plugin_bytes));
  }

  HostProcess& StartWithEveryKey() {
    folder_.Write("plugins/counter.so", ReadFile(kPlugin));
    const std::string placeholder = "@FOLDER@";
    std::string config = Stored("config.yaml");
    for (size_t at = 0; (at = config.find(placeholder)) != std::string::npos;) {
      config.replace(at, placeholder.size(), folder_.path());
    }
    return StartHost({.config = config,
                      .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "30"},
                                      {"DAVIT_WATCH_BATCH_MILLISECONDS", "10"}}});
  }

  // `spec` has each field of `released`, with the same type.
  static void ExpectTheFieldsOf(const Json& released, const Json& spec) {
    for (const auto& [name, value] : released.members()) {
      EXPECT_TRUE(spec.Has(name)) << name;
      EXPECT_EQ(spec[name].IsString(), value.IsString()) << name;
    }
  }

  TempDir folder_;
};

TEST_F(StoredFormTest, AConfigWithEveryKeyIsFollowed) {
  MarkCrashed("counter", ReadFile(kPlugin));
  HostProcess& host = StartWithEveryKey();

  ASSERT_TRUE(host.WaitForState("counter", "running"));
  ASSERT_TRUE(host.WaitForState("lease-labeler", "running"));
  EXPECT_EQ(host.PluginStatus("counter")["isolation"], "process") << "stateDir was not read";
  EXPECT_EQ(host.PluginStatus("absent"), Json());
  const Json by_path = host.PluginStatus("by-path");
  EXPECT_EQ(by_path["file"], folder_ / "plugins/counter.so");
  EXPECT_EQ(by_path["isolation"], "process");
  EXPECT_EQ(by_path["dryRun"], true);
  EXPECT_EQ(host.Metric("controller_runtime_max_concurrent_reconciles", {{"plugin", "by-path"}}),
            7);
  const Json lease = client().Get({"coordination.k8s.io/v1", "Lease", "kube-public", "every-key"});
  EXPECT_EQ(lease["spec"]["leaseDurationSeconds"], 1200);
  EXPECT_TRUE(host.WaitForLog({R"("level":"debug")"}));
  EXPECT_EQ(host.Terminate(), 0);
}

TEST_F(StoredFormTest, ACrashMarkIsolatesOnlyTheFileThatItNames) {
  MarkCrashed("crashed", ReadFile(kPlugin));
  MarkCrashed("fixed", "an earlier file");
  const Json config = ConfigWith(
      {{{"name", "crashed"}, {"path", kPlugin}}, {{"name", "fixed"}, {"path", kPlugin}}});

  HostProcess& host = StartHost({.config = Json(config).Merge({{"stateDir", folder_ / "state"}})});

  ASSERT_TRUE(host.WaitForState("crashed", "running"));
  EXPECT_EQ(host.PluginStatus("crashed")["isolation"], "process");
  EXPECT_EQ(host.PluginStatus("fixed")["isolation"], "none");
}

// As in a rolling upgrade, and then a rollback.
TEST_F(StoredFormTest, TheLeaseIsTakenOverFromAReleasedHostAndWrittenInItsForm) {
  const Json held = Json::Parse(Stored("lease-held.json"))["spec"];
  const Json given_up = Json::Parse(Stored("lease-given-up.json"))["spec"];
  const Ref lease("coordination.k8s.io/v1", "Lease", ns(), "davit");
  client().Create(lease.With({{"spec", held}}));
  HostProcess& host = StartHost({.config = ConfigWith({{{"name", "mine"}, {"path", kPlugin}}})});

  ASSERT_TRUE(
      Eventually([&] { return host.Status()["election"]["holder"] == held["holderIdentity"]; }));
  EXPECT_EQ(host.Status()["leader"], false);
  EXPECT_EQ(client().Get(lease)["spec"], held);

  client().Patch(lease, {{"spec", given_up}});
  ASSERT_TRUE(host.WaitUntilLeading());
  const Json taken = client().Get(lease)["spec"];
  ExpectTheFieldsOf(held, taken);
  EXPECT_EQ(taken["holderIdentity"], host.Status()["election"]["identity"]);
  EXPECT_EQ(taken["leaseDurationSeconds"], 15);
  EXPECT_EQ(taken["leaseTransitions"].AsInt(), held["leaseTransitions"].AsInt() + 1);
  EXPECT_NE(taken["acquireTime"], given_up["acquireTime"]);
  // Other hosts see that the holder is alive only by this change.
  EXPECT_TRUE(
      Eventually([&] { return client().Get(lease)["spec"]["renewTime"] != taken["renewTime"]; }));

  EXPECT_EQ(host.Terminate(), 0);
  const Json left = client().Get(lease)["spec"];
  ExpectTheFieldsOf(given_up, left);
  EXPECT_EQ(left["holderIdentity"], given_up["holderIdentity"]);
  EXPECT_EQ(left["leaseDurationSeconds"], given_up["leaseDurationSeconds"]);
}

}  // namespace
}  // namespace davit::testing

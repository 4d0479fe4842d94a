// A third party's way: an installation that was moved, `davit new`, and the commands of the README.
#include <gmock/gmock.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "davit/testing/cluster_test.h"

namespace davit::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;
using ::testing::Not;

// Returns all that the command printed. Throws if it fails.
std::string MustRun(const std::vector<std::string>& command, const ProcessOptions& options = {}) {
  const CommandResult result = RunCommand(command, options);
  if (result.status == 0) return result.out + result.err;
  throw std::runtime_error(::testing::PrintToString(command) + " failed:\n" + result.out +
                           result.err);
}

const std::string& Prefix() {
  static const TempDir kFolder;
  static const std::string kMoved = [] {
    MustRun({DAVIT_CMAKE, "--install", InstallPrefix(), "--prefix", kFolder / "installed"});
    fs::rename(kFolder / "installed", kFolder / "moved here");
    return kFolder / "moved here";
  }();
  return kMoved;
}

std::string Program() { return Prefix() + "/bin/davit"; }

class ScaffoldTest : public ClusterTest {
 protected:
  CommandResult New(const std::string& name, const std::string& language = "cpp") const {
    return RunCommand({Program(), "new", name, "--lang", language}, {.directory = work_.path()});
  }

  std::string Scaffold(const std::string& name, const std::string& language) const {
    EXPECT_EQ(New(name, language).status, 0);
    EXPECT_THAT(ReadFile(work_ / name + "/README.md"), HasSubstr("davit.dev/example=" + name));
    return work_ / name;
  }

  static void Build(const std::string& project, const Environment& environment = {},
                    const std::string& option = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON") {
    MustRun({DAVIT_CMAKE, "-S", project, "-B", project + "/build",
             "-DCMAKE_PREFIX_PATH=" + Prefix(), option},
            {.environment = environment});
    EXPECT_THAT(MustRun({DAVIT_CMAKE, "--build", project + "/build"}), Not(HasSubstr("warning: ")));
  }

  std::string ScaffoldWithCrd(const std::string& name, const std::string& language) const {
    MustRun({Program(), "new", name, "--lang", language, "--crd"}, {.directory = work_.path()});
    return work_ / name;
  }

  // The projects share a target folder, so that serde is built once.
  static void BuildAndTestWithCargo(const std::string& project) {
    static const TempDir kTarget;
    fs::create_directory_symlink(kTarget.path(), project + "/target");
    const ProcessOptions in_project = {
        .environment = {{"CARGO_TARGET_DIR", std::nullopt}, {"DAVIT_PREFIX", std::nullopt}},
        .directory = project};
    EXPECT_THAT(MustRun({DAVIT_CARGO, "build", "--offline"}, in_project),
                Not(HasSubstr("warning")));
    // A program that rustc built cannot load a sanitized test kit.
    if (std::string_view(DAVIT_SANITIZE).empty()) {
      EXPECT_THAT(MustRun({DAVIT_CARGO, "test", "--offline"}, in_project), HasSubstr(" ... ok"));
    }
  }

  void ExpectItGreets(const std::string& project) {
    const std::string config = project + "/davit.yaml";
    client().InstallCrds(MustRun({Program(), "crds", "--config", config}));
    WriteFile(config, ReadFile(config) + "server: {address: \"127.0.0.1:0\"}\n");
    Process host({Program(), "run", "--config", config, "--kubeconfig", cluster().kubeconfig()});

    const std::string sample = "--filename=" + project + "/sample.yaml";
    EXPECT_EQ(cluster().Kubectl({"apply", "-n", ns(), sample}).status, 0);
    const CommandResult waited =
        cluster().Kubectl({"wait", "--for=condition=Ready", "--timeout=100s", "-n", ns(), sample});

    ASSERT_EQ(waited.status, 0) << waited.err << host.Log();
    EXPECT_EQ(client().Get(Ref("v1", "ConfigMap", ns(), "sample-greeting")).At("data.text"),
              "Hello, world");
  }

  void BuildTestAndRun(const std::string& name, const std::string& language) {
    const std::string project = Scaffold(name, language);
    Build(project);
    MustRun({DAVIT_CTEST, "--test-dir", project + "/build", "--no-tests=error", "-V"});
    const std::string exported =
        MustRun({"nm", "-D", "--defined-only", "-j", project + "/build/" + name + ".so"});
    EXPECT_EQ(exported, "davit_plugin_entry\n");
    ExpectOnlyTheInstallationsHeaders(project);
    MustRun({DAVIT_CMAKE, "--install", project + "/build", "--prefix", work_ / "prefix"});
    EXPECT_TRUE(fs::exists(work_ / "prefix/lib/davit/plugins/" + name + ".so"));
    ExpectItDoesItsJob(name);
  }

  // The compiler's own records tell what it read.
  static void ExpectOnlyTheInstallationsHeaders(const std::string& project) {
    std::string read;
    for (const auto& entry : fs::recursive_directory_iterator(project + "/build")) {
      if (entry.path().extension() == ".d") read += ReadFile(entry.path());
    }
    EXPECT_NE(read.find("/include/davit/abi.h"), std::string::npos);
    for (const char* foreign :
         {"/boost/", "/openssl/", "/usr/include/rapidjson", DAVIT_SOURCE_DIR "/sdk/"}) {
      EXPECT_EQ(read.find(foreign), std::string::npos) << foreign;
    }
  }

  // Runs the project's own sample config, but for the port.
  void ExpectItDoesItsJob(const std::string& name) {
    const std::string sample = work_ / name + "/davit.yaml";
    MustRun({Program(), "check", "--config", sample});
    WriteFile(sample, ReadFile(sample) + "server: {address: \"127.0.0.1:0\"}\n");
    const User user = cluster().NewAdmin();
    const std::string kubeconfig = cluster().WriteKubeconfig({.user = user, .name_space = ns()});
    Process host({Program(), "run", "--config", sample, "--kubeconfig", kubeconfig},
                 {.environment = {{"DAVIT_CACHE_MUTATION_DETECTOR", "true"}}});

    const Json unlabelled = client().Create(Ref("v1", "ConfigMap", ns(), "unlabelled").With());
    const Json labelled = client().Create(
        Ref("v1", "ConfigMap", ns(), "labelled")
            .With({{"metadata", {{"labels", {{"davit.dev/example", name}}}}},
                   {"data", {{"a", "{\"b\": [\"\\\"\"]},\n"}, {"c", "\u00e9\U0001f600"}}}}));
    const auto counts = [&](const char* keys) {
      return Eventually([&] {
        return client().Get(labelled)["metadata"]["annotations"]["davit.dev/keys"] == keys;
      });
    };
    ASSERT_TRUE(counts("2")) << host.Log();
    client().Patch(labelled, {{"metadata", {{"annotations", {{"davit.dev/keys", "9"}}}}}});
    EXPECT_TRUE(counts("2"));
    client().Patch(labelled, {{"data", nullptr}});
    EXPECT_TRUE(counts("0"));

    EXPECT_EQ(host.Terminate(), 0);
    EXPECT_EQ(client().Get(unlabelled), unlabelled);
    EXPECT_EQ(cluster().Requests(user, "patch", "configmaps").size(), 3U);
  }

  TempDir work_;
};

TEST_F(ScaffoldTest, TheCppProjectBuildsPassesItsTestAndDoesItsJob) {
  BuildTestAndRun("in-cpp", "cpp");
}

// CMake keeps the name "test" for a target of its own.
TEST_F(ScaffoldTest, TheCProjectBuildsPassesItsTestAndDoesItsJob) { BuildTestAndRun("test", "c"); }

TEST_F(ScaffoldTest, TheRustProjectBuildsPassesItsTestsAndDoesItsJob) {
  BuildAndTestWithCargo(Scaffold("in-rust", "rust"));
  ExpectItDoesItsJob("in-rust");
}

TEST_F(ScaffoldTest, TheCppProjectWithACrdBuildsPassesItsTestAndDoesItsJob) {
  const std::string project = ScaffoldWithCrd("typed-cpp", "cpp");
  Build(project);
  MustRun({DAVIT_CTEST, "--test-dir", project + "/build", "--no-tests=error", "-V"});
  ExpectItGreets(project);

  std::string crd = ReadFile(project + "/crd.yaml");
  for (size_t at = 0; (at = crd.find("recipient")) != std::string::npos;)
    crd.replace(at, 9, "guest");
  WriteFile(project + "/crd.yaml", crd);
  EXPECT_THAT([&] { Build(project); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("has no member named")));
}

TEST_F(ScaffoldTest, TheRustProjectWithACrdBuildsPassesItsTestAndDoesItsJob) {
  const std::string project = ScaffoldWithCrd("typed-rust", "rust");
  BuildAndTestWithCargo(project);
  ExpectItGreets(project);
}

TEST_F(ScaffoldTest, TheCProjectNeedsNoCppCompiler) {
  const std::string project = Scaffold("plain", "c");

  Build(project, {{"CXX", "/bin/false"}});

  EXPECT_TRUE(fs::exists(project + "/build/plain.so"));
}

TEST_F(ScaffoldTest, AnUndefinedSymbolFailsTheLinkRatherThanTheLoad) {
  const std::string project = Scaffold("unlinked", "c");
  WriteFile(project + "/plugin.c",
            "void* missing(void);\nvoid* davit_plugin_entry(void) { return missing(); }\n");
  const Environment no_sanitizer = {{"CFLAGS", std::nullopt}, {"CXXFLAGS", std::nullopt}};

  EXPECT_THAT([&] { Build(project, no_sanitizer, "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON"); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("undefined reference")));
}

TEST_F(ScaffoldTest, ClangAcceptsTheInstalledRapidJson) {
  const std::string source = work_.Write("dom.cc", "#include <rapidjson/document.h>\n");

  EXPECT_NO_THROW(MustRun(
      {DAVIT_CLANG, "-fsyntax-only", "-isystem", Prefix() + "/include/davit/third_party", source}));
}

TEST_F(ScaffoldTest, TheMovedHostFindsItsBundledPlugins) {
  EXPECT_THAT(MustRun({Program(), "inspect", "lease-labeler"}), HasSubstr("leasePrefix"));
}

TEST_F(ScaffoldTest, NothingThatExistsIsOverwritten) {
  const std::string kept = work_.Write("folder/plugin.cc", "mine");
  const std::string file = work_.Write("file", "mine");
  fs::create_symlink(work_ / "nowhere", work_ / "link");

  for (const char* name : {"folder", "file", "link"}) {
    const CommandResult result = New(name);
    EXPECT_EQ(result.status, 2) << name;
    EXPECT_THAT(result.err, HasSubstr("already exists"));
  }

  EXPECT_EQ(ReadFile(kept), "mine");
  EXPECT_EQ(ReadFile(file), "mine");
}

TEST_F(ScaffoldTest, ABadNameOrLanguageCreatesNothing) {
  for (const std::string& name : std::vector<std::string>{"Upper", "a_b", "a/b", "..", "9lives",
                                                          "a-", std::string(64, 'a')}) {
    const CommandResult result = New(name);
    EXPECT_EQ(result.status, 2) << name;
    EXPECT_THAT(result.err, HasSubstr("lower-case letters"));
  }
  EXPECT_EQ(New("fine", "go").status, 2);

  EXPECT_TRUE(fs::is_empty(work_.path()));
}

}  // namespace
}  // namespace davit::testing

// How ./dev comes by the control plane's programs, on a machine that has none and no conda.
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>

#include "davit/testing/process.h"
#include "davit/testing/scratch.h"
#include "host/base/encoding.h"
#include "tests/support/scripted_server.h"

namespace davit::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

constexpr const char* kProgram = "#!/bin/sh\necho downloaded\n";

class ProgramsTest : public ::testing::Test {
 protected:
  ProgramsTest() {
    fs::create_directory(folder_ / "path");
    for (const char* tool : {"awk", "basename", "chmod", "curl", "flock", "ln", "mkdir", "mv",
                             "nproc", "rm", "sed", "sha256sum", "uname"}) {
      fs::create_symlink(testing::FindProgram(tool), folder_ / "path/" + tool);
    }
  }

  // Gets kube-apiserver, and runs it.
  testing::CommandResult Fetch(const std::string& assets = {}) {
    const std::string script =
        "set -euo pipefail; for part in common packages programs; do source tools/$part.sh; done;"
        "need_programs kube-apiserver; kube-apiserver";
    return testing::RunCommand({"bash", "-c", script},
                               {.environment = {{"PATH", folder_ / "path"},
                                                {"XDG_CACHE_HOME", folder_ / "cache"},
                                                {"KUBEBUILDER_ASSETS", assets},
                                                {"DAVIT_KUBERNETES_MIRROR", mirror_.url()},
                                                {"no_proxy", "*"}},
                                .directory = DAVIT_SOURCE_DIR});
  }

  std::string AddProgram(const std::string& name, const std::string& output) {
    const std::string path = folder_.Write(name, "#!/bin/sh\necho " + output + "\n");
    fs::permissions(path, fs::perms::owner_all);
    return fs::path(path).parent_path();
  }

  testing::TempDir folder_;
  std::atomic<bool> corrupt_ = false;
  ScriptedServer mirror_{[this](const net::Request& request, Responder& responder) {
    const bool wants_sum = request.target.ends_with(".sha256");
    responder.Send(200, wants_sum ? base::Sha256Hex(kProgram) : corrupt_ ? "damaged" : kProgram);
  }};
};

TEST_F(ProgramsTest, TheOfficialDownloadIsFetchedOnceAndKept) {
  const testing::CommandResult first = Fetch();
  EXPECT_EQ(first.out, "downloaded\n") << first.err;
  ASSERT_EQ(mirror_.requests().size(), 2);
  EXPECT_THAT(mirror_.requests()[1].target,
              MatchesRegex("/release/v1[.0-9]+/bin/linux/a[rm][md]64/kube-apiserver"));

  EXPECT_EQ(Fetch().out, "downloaded\n");
  EXPECT_EQ(mirror_.requests().size(), 2);
}

TEST_F(ProgramsTest, ADownloadThatFailsItsChecksumIsNotKept) {
  corrupt_ = true;
  const testing::CommandResult result = Fetch();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("does not match the checksum"));
  EXPECT_TRUE(fs::is_empty(folder_ / "cache/davit/bin"));
  EXPECT_TRUE(fs::is_empty(folder_ / "cache/davit/downloads"));
}

TEST_F(ProgramsTest, KubebuilderAssetsComeBeforePathAndPathBeforeAnyDownload) {
  AddProgram("path/kube-apiserver", "on the path");
  EXPECT_EQ(Fetch().out, "on the path\n");
  EXPECT_EQ(Fetch(AddProgram("assets/kube-apiserver", "an asset")).out, "an asset\n");
  EXPECT_TRUE(mirror_.requests().empty());
}

}  // namespace
}  // namespace davit::test

#include <gmock/gmock.h>

#include <filesystem>

#include "davit/testing/cluster_test.h"
#include "tests/e2e/operations/support.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

class PackageTest : public testing::ClusterTest {
 protected:
  std::string Pack(const std::string& generator, const std::string& extension) {
    OutputOf({DAVIT_CPACK, "--config", testing::InstallPrefix() + "/CPackConfig.cmake", "-G",
              generator, "-B", folder_.path()});
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      if (entry.path().string().ends_with(extension)) return entry.path();
    }
    throw std::runtime_error("CPack made no " + extension);
  }

  void ExpectToRunAPlugin(const std::string& prefix) {
    const testing::HostProcess& host = StartHost({.config = testing::ConfigWith({LabelerFor(ns())}),
                                                  .directory = "/",
                                                  .program = prefix + "/bin/davit"});
    ASSERT_TRUE(LabelsAHolder(client(), ns()));
    EXPECT_THAT(host.PluginStatus("lease-labeler")["file"].AsString(), HasSubstr(prefix));
    EXPECT_THAT(testing::ReadFile(prefix + "/share/doc/davit/LICENSE"), HasSubstr("Apache"));
  }

  testing::TempDir folder_;
};

TEST_F(PackageTest, TheDebNamesItsLibrariesAndRunsAPlugin) {
  const std::string package = Pack("DEB", ".deb");
  const std::string depends = OutputOf({"dpkg-deb", "--field", package, "Depends"});
  for (const char* library : {"libc6", "libstdc++6", "libssl3", "libyaml-cpp", "libspdlog",
                              "libfmt", "libzstd1", "libprometheus-cpp-core"}) {
    EXPECT_THAT(depends, HasSubstr(library));
  }
  OutputOf({"dpkg-deb", "--extract", package, folder_ / "root"});
  ExpectToRunAPlugin(folder_ / "root/usr");
}

TEST_F(PackageTest, TheTarballRunsAPluginFromAnyFolder) {
  const std::string prefix = folder_ / "any folder";
  std::filesystem::create_directory(prefix);
  OutputOf({"tar", "-xzf", Pack("TGZ", ".tar.gz"), "-C", prefix, "--strip-components=1"});
  ExpectToRunAPlugin(prefix);
}

// As in a Pod: the root is read-only and the user is not root, and the credentials are at their
// usual path. The mounts exist only in the child's own namespace.
TEST_F(PackageTest, TheImagesFilesAloneRunAPlugin) {
  ASSERT_THAT(testing::ReadFile(DAVIT_SOURCE_DIR "/Dockerfile"),
              ::testing::AllOf(HasSubstr("deploy/image/make-root.sh build /image"),
                               HasSubstr("FROM scratch\nCOPY --from=build /image /\n")));
  const std::string root = folder_ / "image";
  OutputOf({kDeployDir + "/image/make-root.sh", testing::InstallPrefix(), root});
  Json labeler = LabelerFor(ns());
  labeler.Set("isolation", "process");
  Json config = testing::ConfigWith({labeler});
  config.Set("server.address", "127.0.0.1:0");
  testing::WriteFile(root + "/etc/davit/config.yaml", config.Dump());
  testing::Process host(
      {"unshare", "--map-root-user", "--mount", "sh", "-ec", R"(
         mount --bind "$0" "$0"
         mount -o remount,bind,ro "$0"
         mount --rbind /proc "$0/proc"
         mount --rbind /dev "$0/dev"
         exec unshare --map-user=65532 --map-group=65532 --root="$0" \
           /usr/bin/davit run --config /etc/davit/config.yaml)",
       root},
      {.environment = AsInCluster(cluster(), cluster().NewAdmin(), ns(),
                                  root + "/var/run/secrets/kubernetes.io/serviceaccount")});
  ASSERT_TRUE(host.WaitForLog({"serving"})) << host.Log();
  EXPECT_TRUE(LabelsAHolder(client(), ns())) << host.Log();
  EXPECT_EQ(host.Terminate(), 0);
}

}  // namespace
}  // namespace davit::test

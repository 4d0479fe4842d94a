// What an edit of one line costs a plugin's author, beside the released SDK.
#include <fmt/core.h>
#include <sys/resource.h>

#include <filesystem>
#include <stdexcept>

#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReleased = DAVIT_SOURCE_DIR "/tests/e2e/released/0.1.0/sdk";

double CpuSecondsOfEndedChildren() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / kMicro;
}

// Returns the command's CPU seconds.
double Run(const Words& command, const std::string& folder) {
  const double before = CpuSecondsOfEndedChildren();
  const testing::CommandResult result = testing::RunCommand(command, {.directory = folder});
  if (result.status != 0) throw std::runtime_error(command[0] + ": " + result.out + result.err);
  return CpuSecondsOfEndedChildren() - before;
}

// `flags` are for the compiler. The project's tests do not depend on the edit, and are left out.
Samples Rebuilds(const std::string& project, const std::string& flags, int rounds) {
  Run({"cmake", "-B", "build", "-DCMAKE_PREFIX_PATH=" + testing::InstallPrefix(),
       "-DCMAKE_CXX_FLAGS=" + flags, "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON"},
      project);
  const Words build = {"cmake", "--build", "build"};
  Run(build, project);
  const std::string source = testing::ReadFile(project + "/plugin.cc");
  Samples seconds;
  for (int round = 0; round < rounds; ++round) {
    testing::WriteFile(project + "/plugin.cc", source + fmt::format("int edit = {};\n", round));
    seconds.push_back(Run(build, project));
  }
  return seconds;
}

}  // namespace

void MeasureEditLoop(const Plan& plan, Figures& figures) {
  const testing::TempDir folder;
  const int rounds = plan.Rounds(5);
  Run({testing::DavitProgram(), "new", "current"}, folder.path());
  const Samples current = Rebuilds(folder / "current", "", rounds);
  figures.Note("CPU to rebuild the C++ project of `davit new` after an edit", "s", current);
  if (plan.quick) return;

  Run({testing::DavitProgram(), "new", "typed", "--crd"}, folder.path());
  figures.Note("The same with `--crd`", "s", Rebuilds(folder / "typed", "", rounds));
  for (const char* part : {"/templates/cpp", "/templates/shared"}) {
    fs::copy(std::string(kReleased) + part, folder / "released", fs::copy_options::recursive);
  }
  // The compiler searches this folder before those of the package.
  const Samples released =
      Rebuilds(folder / "released", fmt::format("-I{}/include", kReleased), rounds);
  figures.Note("The same with the project and the SDK of release 0.1.0", "s", released);
  figures.Limit("CPU to rebuild, against release 0.1.0", "×", {Median(current) / Median(released)},
                0.333);
}

}  // namespace davit::bench

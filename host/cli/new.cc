#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include "davit/text.h"
#include "host/base/result.h"
#include "host/cli/commands.h"

namespace davit::cli {
namespace {

namespace fs = std::filesystem;

// A file below sdk/templates. Each template is a working project with the name my-plugin.
struct TemplateFile {
  std::string_view folder;
  std::string_view path;
  std::string_view content;
};

constexpr auto kTemplateFiles = std::to_array<TemplateFile>({
#include "template_files.inc"
});

// The name becomes a label value, a file name, a CMake project and a Rust crate.
void CheckName(std::string_view name) {
  if (name.empty() || name.front() < 'a' || name.front() > 'z' || !IsDnsLabel(name)) {
    throw base::InvalidInput(fmt::format(
        "\"{}\" cannot name a plugin: use at most {} lower-case letters, digits and dashes, with a "
        "letter first and no dash last, such as pod-sweeper",
        name, kMaxLabelLength));
  }
}

bool BelongsTo(const TemplateFile& file, std::string_view language) {
  return file.folder == language || (file.folder == "shared" && language != "rust");
}

std::string WithName(std::string_view content, const std::string& name) {
  std::string text(content);
  // Cargo names a library after its package, with underscores for dashes.
  boost::replace_all(text, "my_plugin", boost::replace_all_copy(name, "-", "_"));
  boost::replace_all(text, "my-plugin", name);
  return text;
}

// Creating the folder is itself the check, so nothing that appears meanwhile is overwritten.
void CreateProjectFolder(const std::string& name) {
  std::error_code error;
  if (fs::create_directory(name, error)) return;
  if (!error || error == std::errc::file_exists) {
    throw base::InvalidInput(
        fmt::format("./{} already exists: choose another name, or move it away", name));
  }
  throw std::system_error(error, fmt::format("cannot create ./{}", name));
}

void WriteFile(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

void WriteProject(const NewArguments& arguments) {
  const fs::path project = arguments.name;
  try {
    for (const TemplateFile& file : kTemplateFiles) {
      if (!BelongsTo(file, arguments.language)) continue;
      WriteFile(project / file.path, WithName(file.content, arguments.name));
    }
  } catch (...) {
    // A partly written folder would make the next attempt fail.
    std::error_code ignored;
    fs::remove_all(project, ignored);
    throw;
  }
}

// This program's installation prefix, quoted for a shell.
std::string PrefixForShell() {
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  if (error) return "PREFIX";
  const std::string prefix = program.parent_path().parent_path();
  return "'" + boost::replace_all_copy(prefix, "'", R"('\'')") + "'";
}

void PrintNextSteps(const NewArguments& arguments) {
  fmt::print("Created ./{0}. To build, test and run it:\n\n  cd {0}\n", arguments.name);
  if (arguments.language == "rust") {
    fmt::print("  cargo build --offline\n  cargo test --offline\n");
  } else {
    fmt::print("  cmake -S . -B build -DCMAKE_PREFIX_PATH={}\n", PrefixForShell());
    fmt::print("  cmake --build build\n  ctest --test-dir build\n");
  }
  fmt::print("  davit run --config davit.yaml\n");
}

}  // namespace

int New(const NewArguments& arguments) {
  CheckName(arguments.name);
  CreateProjectFolder(arguments.name);
  WriteProject(arguments);
  PrintNextSteps(arguments);
  return 0;
}

}  // namespace davit::cli

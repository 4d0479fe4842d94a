#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "davit/text.h"
#include "host/base/result.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/json/json_writer.h"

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

// A file of a later folder replaces that of an earlier one.
std::vector<std::string> FoldersOf(const NewArguments& arguments) {
  std::vector<std::string> folders = {"shared", arguments.language};
  if (!arguments.crd) return folders;
  if (arguments.language == "c")
    throw base::InvalidInput(
        "--crd needs --lang cpp or --lang rust, since no types are generated for C");
  folders.insert(folders.end(), {"shared-crd", arguments.language + "-crd"});
  return folders;
}

bool BelongsTo(const TemplateFile& file, const std::string& folder, std::string_view language) {
  // Of the shared files, only the CRD and its sample suit Cargo.
  return file.folder == folder && (folder != "shared" || language != "rust");
}

// This program's installation prefix.
std::string Prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::string FillIn(std::string_view content, const std::string& name) {
  std::string text(content);
  // Cargo names a library after its package, with underscores for dashes.
  boost::replace_all(text, "my_plugin", boost::replace_all_copy(name, "-", "_"));
  boost::replace_all(text, "my-plugin", name);
  // A template's Cargo.toml has the path in the source tree. A JSON string is one of TOML too.
  std::string crates = json::JsonWriter().Value(Prefix() + "/share/davit/rust/").Take();
  crates.pop_back();
  boost::replace_all(text, "\"../../rust/", crates);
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

void WriteProject(const NewArguments& arguments, const std::vector<std::string>& folders) {
  const fs::path project = arguments.name;
  try {
    for (const std::string& folder : folders) {
      for (const TemplateFile& file : kTemplateFiles) {
        if (BelongsTo(file, folder, arguments.language))
          WriteFile(project / file.path, FillIn(file.content, arguments.name));
      }
    }
  } catch (...) {
    // A partly written folder would make the next attempt fail.
    std::error_code ignored;
    fs::remove_all(project, ignored);
    throw;
  }
}

std::string PrefixForShell() {
  return "'" + boost::replace_all_copy(Prefix(), "'", R"('\'')") + "'";
}

void PrintNextSteps(const NewArguments& arguments) {
  fmt::print("Created ./{0}. To build, test and run it:\n\n  cd {0}\n", arguments.name);
  if (arguments.language == "rust") {
    fmt::print("  cargo build --offline\n  cargo test --offline\n");
  } else {
    fmt::print("  cmake -S . -B build -DCMAKE_PREFIX_PATH={}\n", PrefixForShell());
    fmt::print("  cmake --build build\n  ctest --test-dir build\n");
  }
  if (arguments.crd)
    fmt::print("  davit crds --config davit.yaml | kubectl apply --server-side -f -\n");
  fmt::print("  davit run --config davit.yaml\n");
}

}  // namespace

int New(const NewArguments& arguments) {
  CheckName(arguments.name);
  const std::vector<std::string> folders = FoldersOf(arguments);
  CreateProjectFolder(arguments.name);
  WriteProject(arguments, folders);
  PrintNextSteps(arguments);
  return 0;
}

}  // namespace davit::cli

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/output.h"
#include "host/generate/languages.h"
#include "host/os/files.h"
#include "host/schema/crd.h"

namespace davit::cli {
namespace {

namespace fs = std::filesystem;

std::vector<schema::Kind> ReadCrdFiles(const std::vector<std::string>& files) {
  std::vector<schema::Kind> kinds;
  std::map<std::string, std::string> file_of;
  for (const std::string& file : files) {
    for (schema::Kind& kind : schema::ReadCrdKinds(
             yaml::YamlNode::Load(file, yaml::kMaxYamlBytes, yaml::YamlDialect::kDocuments))) {
      if (const auto [first, is_new] = file_of.try_emplace(kind.FullName(), file); !is_new) {
        throw base::InvalidInput(
            fmt::format("{}: {} is already defined in {}", file, kind.FullName(), first->second));
      }
      kinds.push_back(std::move(kind));
    }
  }
  return kinds;
}

// With files by their names alone, so that the result is the same in any directory.
std::string CommandOf(const GenerateArguments& arguments) {
  std::string command = "davit generate --lang " + arguments.language;
  if (arguments.name_space != GenerateArguments().name_space)
    command += " --namespace " + arguments.name_space;
  for (const std::string& file : arguments.crds)
    command += " --crd " + fs::path(file).filename().string();
  for (const std::string& kind : arguments.kinds) command += " --kind '" + kind + "'";
  return command;
}

// A slip such as `-o crd.yaml` must not destroy the file.
void RefuseToReplaceOtherFile(const std::string& path, const std::string& generated) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return;
  const auto present = os::ReadFile(path, size_t{1} << 30U);
  const std::string mark = generated.substr(0, generated.find('.'));
  if (!present || present->empty() || present->find(mark) != std::string::npos) return;
  throw base::InvalidInput(
      path + " exists, and davit generate did not write it; choose another name, or remove it");
}

}  // namespace

int Generate(const GenerateArguments& arguments) {
  if (arguments.crds.empty() && arguments.kinds.empty()) {
    throw base::InvalidInput(
        "there is nothing to generate; give --crd FILE, or --kind such as v1/Pod");
  }
  const std::vector<generate::Selection> selections =
      generate::SelectKinds(ReadCrdFiles(arguments.crds), arguments.kinds);
  const generate::Declarations declarations(selections);
  const std::string text =
      generate::Preamble(CommandOf(arguments)) +
      (arguments.language == "rust" ? generate::WriteRust(declarations)
                                    : generate::WriteCpp(declarations, arguments.name_space));
  if (arguments.output == "-") {
    Print(text);
  } else {
    RefuseToReplaceOtherFile(arguments.output, text);
    WriteFile(arguments.output, text);
  }
  return 0;
}

}  // namespace davit::cli

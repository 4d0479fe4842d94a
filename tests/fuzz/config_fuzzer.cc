#include <optional>
#include <set>
#include <string>

#include "host/config/config.h"
#include "host/config/settings.h"
#include "tests/fuzz/fake_file.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

constexpr std::string_view kSchema = R"({"additionalProperties":true,"properties":{
  "count":{"type":"integer","minimum":1,"default":3},
  "ratio":{"type":"number"},
  "strict":{"type":"boolean"},
  "period":{"type":"string","format":"duration"},
  "mode":{"type":"string","enum":["a","b"]},
  "names":{"type":"array","items":{"type":"string","maxLength":9}}}})";

// Nothing if `read` refuses the file.
template <typename Read>
auto Attempt(const std::string& file, Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const base::StatusError& error) {
    const std::string_view message = error.what();
    Require(message.starts_with(file + ':'), "a refusal names the file");
    Require(!HasControlCharacter(message), "a refusal is one line, and safe for a terminal");
    return std::nullopt;
  }
}

void CheckSettings(const config::PluginSettings& settings, const std::string& file) {
  const auto schema = json::JsonView::Trusted(kSchema);
  const auto text = Attempt(file, [&] { return settings.Resolve(schema); });
  if (!text) return;
  const auto resolved = json::JsonView::Parse(*text);
  Require(resolved && resolved->is_object(), "settings are a JSON object");
  Require((*resolved)["count"].Int() >= 1, "a setting has its type, bounds and default");
  const auto again = Attempt(file, [&] {
    return config::NewPluginSettings(yaml::YamlNode::Parse(*text, file))->Resolve(schema);
  });
  // YAML limits the length of a key.
  Require(text->size() > 1000 || again == text, "settings written as JSON mean the same");
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::string file = SetFakeFile(input);
  const auto loaded = Attempt(file, [&] { return config::LoadConfig(file); });
  if (!loaded) return;
  Require(loaded->election.renew_deadline < loaded->election.lease_duration,
          "a leader stops before its Lease expires");
  for (const std::string& folder : loaded->plugin_dirs) {
    Require(folder.starts_with('/'), "a plugin folder is absolute");
  }
  std::set<std::string> names;
  for (const config::PluginConfig& plugin : loaded->plugins) {
    const std::string& name = plugin.options.name;
    Require(!name.empty() && name.find('/') == std::string::npos, "a name can be a file's name");
    Require(names.insert(name).second, "no two plugins share a name");
    Require(plugin.options.workers > 0, "a plugin has a worker");
    CheckSettings(*plugin.settings, file);
  }
}

}  // namespace davit::test

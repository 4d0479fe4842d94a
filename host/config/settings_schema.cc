#include "host/config/settings_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/base/text.h"
#include "host/config/pattern.h"
#include "host/config/settings.h"

namespace davit::config {
namespace {

using json::JsonType;
using json::JsonView;

struct Keyword {
  std::string_view name;
  JsonType value;          // kAbsent: checked elsewhere.
  std::string_view needs;  // The types that it applies to; empty for all.
};
constexpr std::array<Keyword, 16> kKeywords = {{
    {"$schema", JsonType::kString, ""},
    {"title", JsonType::kString, ""},
    {"description", JsonType::kString, ""},
    {"type", JsonType::kString, ""},
    {"default", JsonType::kAbsent, ""},
    {"enum", JsonType::kArray, ""},
    {"properties", JsonType::kObject, "object"},
    {"required", JsonType::kArray, "object"},
    {"additionalProperties", JsonType::kAbsent, "object"},
    {"items", JsonType::kObject, "array"},
    {"minimum", JsonType::kNumber, "integer or number"},
    {"maximum", JsonType::kNumber, "integer or number"},
    {"minLength", JsonType::kNumber, "string"},
    {"maxLength", JsonType::kNumber, "string"},
    {"pattern", JsonType::kString, "string"},
    {"format", JsonType::kString, "string"},
}};

[[noreturn]] void Fail(const std::string& path, std::string_view cause) {
  throw base::InvalidInput(fmt::format("{}: {}", base::Printable(path), cause));
}

void CheckKeyword(const json::JsonMember& member, std::string_view type, const std::string& path) {
  const std::string name = member.name.String();
  const auto* const keyword = std::ranges::find(kKeywords, name, &Keyword::name);
  if (keyword == kKeywords.end()) {
    std::vector<std::string> names;
    names.reserve(kKeywords.size());
    for (const Keyword& known : kKeywords) names.emplace_back(known.name);
    Fail(path, fmt::format("the keyword {} is not supported; {}", base::Quote(name),
                           base::Suggest(name, names)));
  }
  if (keyword->value != JsonType::kAbsent && member.value.type() != keyword->value) {
    Fail(path, fmt::format("\"{}\" cannot be {}", name, base::Quote(member.value.text())));
  }
  if (!keyword->needs.empty() &&
      (type.empty() || keyword->needs.find(type) == std::string_view::npos)) {
    Fail(path, fmt::format("\"{}\" needs the type {}", name, keyword->needs));
  }
}

void CheckStringRules(JsonView schema, const std::string& path) {
  if (schema["format"].exists() && !schema["format"].IsString("duration")) {
    Fail(path, "the only supported format is \"duration\"");
  }
  if (!schema["pattern"].exists()) return;
  if (const auto usable = MatchesPattern(schema["pattern"].String(), ""); !usable) {
    Fail(path, usable.error().message);
  }
}

void CheckValues(JsonView schema, const std::string& path) {
  try {
    if (schema["default"].exists()) CheckDefault(schema["default"], schema);
    for (const JsonView choice : schema["enum"].Elements()) CheckDefault(choice, schema);
  } catch (const base::StatusError&) {
    Fail(path, R"(a value of "default" or "enum" does not have the declared type)");
  }
}

void CheckNode(JsonView schema, const std::string& path) {
  if (!schema.is_object()) Fail(path, "a schema must be an object");
  const std::vector<std::string> types = {"object",  "array",  "string",
                                          "integer", "number", "boolean"};
  const std::string type = schema["type"].String();
  if (schema["type"].is_string() && std::ranges::find(types, type) == types.end()) {
    Fail(path, fmt::format("unknown type {}; {}", base::Quote(type), base::Suggest(type, types)));
  }
  for (const auto& member : schema.Members()) CheckKeyword(member, type, path);
  CheckStringRules(schema, path);
  for (const JsonView name : schema["required"].Elements()) {
    if (!schema["properties"][name.String()].exists()) {
      Fail(path, fmt::format("{} is required, but is not among the properties",
                             base::Printable(name.text())));
    }
  }
  for (const auto& property : schema["properties"].Members()) {
    CheckNode(property.value, path + ".properties." + property.name.String());
  }
  if (schema["items"].exists()) CheckNode(schema["items"], path + ".items");
  if (const JsonView others = schema["additionalProperties"];
      others.exists() && others.type() != JsonType::kBool) {
    CheckNode(others, path + ".additionalProperties");
  }
  CheckValues(schema, path);
}

}  // namespace

base::Status CheckSchema(JsonView schema) {
  if (!schema.exists()) return base::Ok{};
  try {
    CheckNode(schema, "configSchema");
    if (schema["type"].exists() && !schema["type"].IsString("object")) {
      Fail("configSchema", "the type must be object");
    }
  } catch (const base::StatusError& error) {
    return base::Invalid(error.what());
  }
  return base::Ok{};
}

}  // namespace davit::config

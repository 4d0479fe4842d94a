#include "host/config/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "davit/times.h"
#include "host/base/text.h"
#include "host/config/pattern.h"
#include "host/json/json_writer.h"

namespace davit::config {
namespace {

using json::JsonView;
using json::JsonWriter;
using yaml::YamlNode;

// A default is checked only for its type, since "" often means "off" and fails the pattern.
enum class Origin { kConfigFile, kDefault };

std::string Convert(const YamlNode& node, JsonView schema, Origin origin);

std::string ConvertDefault(JsonView value, JsonView schema) {
  return Convert(YamlNode::Parse(value.text(), "the schema's default"), schema, Origin::kDefault);
}

// The value of an omitted setting, if it has one.
std::optional<std::string> DefaultOf(JsonView schema) {
  if (const JsonView value = schema["default"]; value.exists()) {
    if (value.type() == json::JsonType::kNull) return std::nullopt;
    return ConvertDefault(value, schema);
  }
  if (!schema["type"].IsString("object") || !schema["required"].Elements().empty()) {
    return std::nullopt;
  }
  std::string nested = ConvertDefault(JsonView::Trusted("{}"), schema);
  return nested == "{}" ? std::nullopt : std::optional(std::move(nested));
}

[[noreturn]] void FailRequired(const YamlNode& object, const std::string& name, JsonView schema) {
  const std::string description = base::Printable(schema["description"].String());
  object.Fail(fmt::format("the setting {} is required{}{}", base::Quote(name),
                          description.empty() ? "" : ": ", description));
}

std::string ConvertItem(const YamlNode& node, JsonView schema, Origin origin) {
  if (!node.present() && schema["type"].exists()) node.Fail("a value is missing here");
  return Convert(node, schema, origin);
}

std::string ConvertObject(const YamlNode& node, JsonView schema, Origin origin) {
  const JsonView properties = schema["properties"];
  const JsonView others = schema["additionalProperties"];
  std::vector<std::string> names;
  for (const auto& property : properties.Members()) names.push_back(property.name.String());
  if (!others.IsTrue() && !others.is_object()) node.AllowOnly(names);

  std::set<std::string> required;
  for (const JsonView name : schema["required"].Elements()) required.insert(name.String());

  std::map<std::string, std::string> members;
  for (const auto& [key, property] : properties.Members()) {
    const std::string name = key.String();
    if (const YamlNode value = node[name]; value.present()) {
      members[name] = Convert(value, property, origin);
    } else if (origin == Origin::kConfigFile && required.contains(name)) {
      FailRequired(node, name, property);
    } else if (auto fallback = DefaultOf(property)) {
      members[name] = std::move(*fallback);
    }
  }
  const std::set<std::string_view> declared(names.begin(), names.end());
  for (const yaml::YamlMember& member : node.Members()) {
    if (declared.contains(member.name)) continue;
    members[member.name] = ConvertItem(member.value, others, origin);
  }
  JsonWriter out;
  out.BeginObject();
  for (const auto& [name, value] : members) out.Key(name).Raw(value);
  return out.EndObject().Take();
}

std::string ConvertArray(const YamlNode& node, JsonView schema, Origin origin) {
  JsonWriter out;
  out.BeginArray();
  for (const YamlNode& item : node.Elements()) out.Raw(ConvertItem(item, schema["items"], origin));
  return out.EndArray().Take();
}

std::string ConvertDuration(const YamlNode& node, Origin origin) {
  if (origin == Origin::kDefault && node.String().empty()) return "";
  const base::Duration duration = node.GoDuration();
  if (duration < base::Duration::zero()) node.Fail("a duration cannot be negative");
  return FormatDuration(duration);
}

std::string ConvertType(const YamlNode& node, JsonView schema, Origin origin) {
  const std::string type = schema["type"].String();
  if (type == "object") return ConvertObject(node, schema, origin);
  if (type == "array") return ConvertArray(node, schema, origin);
  if (type == "boolean") return JsonWriter().Value(node.Bool()).Take();
  if (type == "integer") return JsonWriter().Value(node.Int()).Take();
  if (type == "number") return JsonWriter().Value(node.Number()).Take();
  if (type != "string") return node.ToJson();
  const bool is_duration = schema["format"].IsString("duration");
  return JsonWriter().Value(is_duration ? ConvertDuration(node, origin) : node.String()).Take();
}

void CheckEnum(const YamlNode& node, JsonView value, JsonView schema) {
  if (!schema["enum"].exists()) return;
  std::vector<std::string> choices;
  for (const JsonView choice : schema["enum"].Elements()) {
    if (ConvertDefault(choice, schema) == value.text()) return;
    choices.push_back(choice.PlainText());
  }
  node.Fail(fmt::format("unknown value {}; {}", base::Quote(value.PlainText()),
                        base::Suggest(value.PlainText(), choices)));
}

void CheckBounds(const YamlNode& node, double value, JsonView low, JsonView high,
                 std::string_view unit) {
  if (value < low.Number().value_or(value)) {
    node.Fail(fmt::format("must be at least {}{}, not {}", low.text(), unit, value));
  }
  if (value > high.Number().value_or(value)) {
    node.Fail(fmt::format("must be at most {}{}, not {}", high.text(), unit, value));
  }
}

void CheckString(const YamlNode& node, const std::string& text, JsonView schema) {
  const auto characters =
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
  CheckBounds(node, static_cast<double>(characters), schema["minLength"], schema["maxLength"],
              " characters long");
  if (!schema["pattern"].exists()) return;
  const std::string pattern = schema["pattern"].String();
  const base::Result<bool> matches = MatchesPattern(pattern, text);
  if (!matches) node.Fail(matches.error().message);
  if (!*matches) {
    node.Fail(fmt::format("{} does not match the pattern {}", base::Quote(text),
                          base::Printable(pattern)));
  }
}

std::string Convert(const YamlNode& node, JsonView schema, Origin origin) {
  std::string json = ConvertType(node, schema, origin);
  if (origin == Origin::kDefault) return json;
  // Writing out the default is the same as leaving it out.
  const JsonView value = JsonView::Trusted(json);
  if (value.is_string() && schema["default"].IsString(value.String())) return json;
  CheckEnum(node, value, schema);
  if (const auto number = value.Number()) {
    CheckBounds(node, *number, schema["minimum"], schema["maximum"], "");
  }
  if (value.is_string()) CheckString(node, value.String(), schema);
  return json;
}

YamlNode Child(const YamlNode& node, const std::string& step) {
  if (node.is_mapping()) return node[step];
  const std::vector<YamlNode> elements = node.is_sequence() ? node.Elements() : std::vector{node};
  size_t index = elements.size();
  std::from_chars(step.data(), step.data() + step.size(), index);
  return index < elements.size() ? elements[index] : node;
}

}  // namespace

std::string PluginSettings::Resolve(JsonView schema) const {
  if (schema["properties"].Members().empty() && !schema["additionalProperties"].exists()) {
    for (const yaml::YamlMember& member : node_.Members()) {
      member.key.Fail(
          fmt::format("unknown key {}; this plugin takes no settings", base::Quote(member.name)));
    }
  }
  return ConvertObject(node_, schema, Origin::kConfigFile);
}

std::string PluginSettings::Locate(const std::vector<std::string>& path) const {
  YamlNode node = node_;
  for (const std::string& step : path) node = Child(node, step);
  return node.Place();
}

std::shared_ptr<const PluginSettings> NewPluginSettings(const YamlNode& node) {
  if (node.present() && !node.is_mapping()) node.FailExpecting("a mapping (key: value)");
  return std::make_shared<PluginSettings>(node);
}

void CheckDefault(JsonView value, JsonView schema) { ConvertDefault(value, schema); }

}  // namespace davit::config

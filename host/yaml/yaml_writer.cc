#include "host/yaml/yaml_writer.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <array>

#include "host/base/byte_set.h"
#include "host/base/text.h"

namespace davit::yaml {
namespace {

// yaml-cpp leaves "no" and "1e3" unquoted, which kubectl would read as a boolean and a number.
bool IsPlainWord(std::string_view text) {
  static constexpr auto kWordBytes = base::ByteSet::Alphanumeric().With("-_./");
  constexpr std::array<std::string_view, 9> kKeywords = {"y",   "n",    "yes",   "no",  "on",
                                                         "off", "true", "false", "null"};
  const std::string lower = base::AsciiLower(text);
  return !lower.empty() && lower.front() >= 'a' && kWordBytes.HasAllOf(text) &&
         std::ranges::find(kKeywords, lower) == kKeywords.end();
}

void Emit(json::JsonView value, YAML::Emitter& out) {
  if (value.is_object()) {
    if (value.Members().empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [name, member] : value.Members()) {
      Emit(name, out);
      Emit(member, out);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    if (value.Elements().empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const json::JsonView element : value.Elements()) Emit(element, out);
    out << YAML::EndSeq;
  } else if (value.type() == json::JsonType::kNull) {
    out << YAML::Null;
  } else {
    const std::string text = value.PlainText();
    if (value.is_string() && !IsPlainWord(text)) out << YAML::DoubleQuoted;
    out << text;
  }
}

}  // namespace

std::string ToYaml(json::JsonView value) {
  YAML::Emitter out;
  out.SetOutputCharset(YAML::EscapeNonAscii);
  Emit(value, out);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace davit::yaml

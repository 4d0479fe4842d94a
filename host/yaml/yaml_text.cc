#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "host/base/utf8.h"
#include "host/json/json_view.h"
#include "host/yaml/yaml.h"
#include "host/yaml/yaml_tree.h"
#include "host/yaml/yaml_typos.h"

namespace davit::yaml {
namespace {

bool IsHighSurrogate(std::uint32_t unit) { return (unit & 0xFC00U) == 0xD800U; }
bool IsLowSurrogate(std::uint32_t unit) { return (unit & 0xFC00U) == 0xDC00U; }
std::uint32_t JoinSurrogates(std::uint32_t high, std::uint32_t low) {
  return 0x10000U + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

// yaml-cpp decodes UTF-16 too, but does not expose the text, which we need for checks and messages.
// Ill-formed input becomes ill-formed UTF-8, which the caller rejects with its position.
std::string ToUtf8(std::string bytes) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  const size_t size = bytes.size();
  bytes.resize(std::max<size_t>(size, 4));  // RapidJSON looks at four bytes.
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  // Without a BOM, RapidJSON needs two ASCII characters to detect UTF-16; YAML requires only one.
  const auto by_first = bytes[0] == '\0' ? rapidjson::kUTF16BE : rapidjson::kUTF16LE;
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(
      memory, (bytes[0] == '\0') != (bytes[1] == '\0') ? by_first : rapidjson::kUTF8);
  if (input.GetType() == rapidjson::kUTF8) return bytes.substr(0, size);
  rapidjson::StringBuffer text;
  while (input.Peek() != 0 || memory.Tell() < size) {
    if (!Transcoder::Transcode(input, text)) text.Put('\xFF');
  }
  return {text.GetString(), text.GetSize()};
}

// JSON spells a character past U+FFFF as two escapes, which YAML forbids.
std::string JoinEscapedSurrogates(std::string_view json) {
  const auto escape_at = [&](size_t at) {
    std::uint32_t unit = 0;
    if (json.substr(at).starts_with("\\u")) std::from_chars(&json[at + 2], &json[at + 6], unit, 16);
    return unit;
  };
  std::string text;
  for (size_t at = 0; at < json.size(); ++at) {
    if (IsHighSurrogate(escape_at(at)) && IsLowSurrogate(escape_at(at + 6))) {
      text += fmt::format("\\U{:08X}", JoinSurrogates(escape_at(at), escape_at(at + 6)));
      at += 11;
      continue;
    }
    text += json[at];
    if (json[at] == '\\') text += json[++at];
  }
  return text;
}

}  // namespace

std::string DecodeYamlText(std::string_view bytes, const std::string& file) {
  // yaml-cpp holds tokens for every open bracket before it reports the first, so a flood of them is
  // stopped here. The margin is for brackets inside strings and comments.
  constexpr int kMaxOpenBrackets = 10000;
  const std::string utf8 = ToUtf8(std::string(bytes));
  std::string_view rest = utf8;
  while (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);

  std::string text;
  YamlPosition position;
  int open_brackets = 0;
  while (!rest.empty()) {
    const auto byte = static_cast<unsigned char>(rest.front());
    if (byte == '\r' || byte == '\n') {
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
      text += '\n';
      position = {position.line + 1, 1};
      continue;
    }
    // In brackets, the two sides of a conflict would be read as values.
    if (position.column == 1 && IsConflictMarker(rest)) FailAt(file, position, kConflictCause);
    const size_t length = base::Utf8SequenceLength(rest);
    if (length == 0) FailAt(file, position, "this is not UTF-8 text; save the file as UTF-8");
    if (byte < ' ' && byte != '\t') {
      FailAt(file, position, fmt::format("the control character 0x{:02X} is not text", byte));
    }
    if (byte == ']' || byte == '}') open_brackets = std::max(open_brackets - 1, 0);
    if ((byte == '[' || byte == '{') && ++open_brackets > kMaxOpenBrackets) {
      FailAt(
          file, position,
          fmt::format("more than {} brackets are open here, counting those in strings and comments",
                      kMaxOpenBrackets));
    }
    text += rest.substr(0, length);
    rest.remove_prefix(length);
    ++position.column;
  }
  if (!text.ends_with('\n')) text += '\n';
  return json::JsonView::Parse(text) ? JoinEscapedSurrogates(text) : text;
}

std::string FormatPlace(std::string_view file, YamlPosition position) {
  return fmt::format("{}:{}:{}", file, position.line, position.column);
}

void FailAt(std::string_view file, YamlPosition position, std::string_view cause) {
  throw base::InvalidInput(fmt::format("{}: {}", FormatPlace(file, position), cause));
}

}  // namespace davit::yaml

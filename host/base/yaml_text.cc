#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "host/base/json_scanner.h"
#include "host/base/json_view.h"
#include "host/base/yaml.h"
#include "host/base/yaml_tree.h"

namespace davit::base {
namespace {

bool IsHighSurrogate(std::uint32_t unit) { return (unit & 0xFC00U) == 0xD800U; }
bool IsLowSurrogate(std::uint32_t unit) { return (unit & 0xFC00U) == 0xDC00U; }
std::uint32_t JoinSurrogates(std::uint32_t high, std::uint32_t low) {
  return 0x10000U + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

void AppendUtf8(std::string& out, std::uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  unsigned tail = 1;
  if (code >= 0x800) tail = code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  while (tail-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3FU));
}

// What is ill-formed comes out as ill-formed UTF-8, and is refused with its place later.
std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](size_t at) -> std::uint32_t {
    const auto first = static_cast<std::uint8_t>(bytes[at]);
    const auto second = static_cast<std::uint8_t>(bytes[at + 1]);
    return big_endian ? first * 256U + second : second * 256U + first;
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit_at(at);
    if (IsHighSurrogate(code) && at + 3 < bytes.size() && IsLowSurrogate(unit_at(at + 2))) {
      at += 2;
      code = JoinSurrogates(code, unit_at(at));
    }
    AppendUtf8(text, code);
  }
  if (bytes.size() % 2 != 0) text += '\xFF';
  return text;
}

std::string ToUtf8(std::string_view bytes) {
  if (bytes.size() >= 2) {
    if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return FromUtf16(bytes, false);
    if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return FromUtf16(bytes, true);
  }
  return std::string(bytes);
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
      AppendUtf8(text, JoinSurrogates(escape_at(at), escape_at(at + 6)));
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
  const std::string utf8 = ToUtf8(bytes);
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
    const size_t length = byte < 0x80 ? 1 : Utf8SequenceLength(rest);
    if (length == 0) FailAt(file, position, "this is not UTF-8 text; save the file as UTF-8");
    if (byte < ' ' && byte != '\t') {
      FailAt(file, position, fmt::format("the control character 0x{:02X} is not text", byte));
    }
    if (byte == ']' || byte == '}') open_brackets = std::max(open_brackets - 1, 0);
    if ((byte == '[' || byte == '{') && ++open_brackets > kMaxOpenBrackets) {
      FailAt(file, position, fmt::format("nested deeper than the limit of {}", kMaxYamlDepth));
    }
    text += rest.substr(0, length);
    rest.remove_prefix(length);
    ++position.column;
  }
  if (!text.ends_with('\n')) text += '\n';
  return JsonView::Parse(text) ? JoinEscapedSurrogates(text) : text;
}

std::string FormatPlace(std::string_view file, YamlPosition position) {
  return fmt::format("{}:{}:{}", file, position.line, position.column);
}

void FailAt(std::string_view file, YamlPosition position, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", FormatPlace(file, position), cause));
}

}  // namespace davit::base

#include "host/kube/patch_body.h"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <array>
#include <charconv>
#include <cmath>

#include "host/base/byte_set.h"

namespace davit::kube {
namespace {

enum class Reader { kGo, kYaml };

constexpr std::string_view kEscapeLetters = "\"\\bfnrt";
constexpr std::string_view kEscapedBytes = "\"\\\b\f\n\r\t";
constexpr auto kPlain = base::ByteSet::Range(' ', '~').Without(R"("\<>&)");
constexpr auto kNumberBytes = base::ByteSet::Range('0', '9').With("+-.eE");
constexpr auto kSpace = base::ByteSet::Range(' ', ' ').With("\t\r\n");
// YAML allows 1,024 characters from the start of a key to its colon.
constexpr size_t kLongestImplicitKey = 1000;

// The value of the \uXXXX that `text` begins with, or 0.
unsigned CodeUnit(std::string_view text) {
  unsigned unit = 0;
  if (text.starts_with("\\u")) std::from_chars(text.begin() + 2, text.begin() + 6, unit, 16);
  return unit;
}

// Takes one character off the inside of a well-formed JSON string.
unsigned TakeCharacter(std::string_view& text) {
  unsigned code = 0;
  if (!text.starts_with('\\')) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    rapidjson::UTF8<>::Decode(stream, &code);
    text.remove_prefix(stream.Tell());
    return code;
  }
  if (text[1] != 'u') {
    code = static_cast<unsigned char>(text[1] == '/' ? '/'
                                                     : kEscapedBytes[kEscapeLetters.find(text[1])]);
    text.remove_prefix(2);
    return code;
  }
  code = CodeUnit(text);
  text.remove_prefix(6);
  if (code < 0xD800 || code > 0xDFFF) return code;
  const unsigned low = CodeUnit(text);
  // Go reads a lone surrogate as U+FFFD.
  if (code > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
  text.remove_prefix(6);
  return 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
}

bool NeedsEscape(unsigned code, Reader reader) {
  if (code < ' ' || code == 0x2028 || code == 0x2029) return true;
  if (reader == Reader::kGo) return code == '<' || code == '>' || code == '&';
  return (code >= 0x7F && code <= 0x9F) || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

// An output stream for RapidJSON.
struct Appender {
  using Ch = char;
  void Put(char byte) const { text += byte; }
  std::string& text;
};

void AppendCharacter(std::string& out, unsigned code, Reader reader) {
  const size_t letter =
      code < 0x80 ? kEscapedBytes.find(static_cast<char>(code)) : std::string::npos;
  if (letter != std::string::npos) {
    out += {'\\', kEscapeLetters[letter]};
  } else if (NeedsEscape(code, reader)) {
    fmt::format_to(std::back_inserter(out), "\\u{:04x}", code);
  } else {
    Appender output{out};
    rapidjson::UTF8<>::Encode(output, code);
  }
}

std::string_view TakeSpan(std::string_view& text, const base::ByteSet& bytes) {
  const std::string_view span = text.substr(0, bytes.Span(text));
  text.remove_prefix(span.size());
  return span;
}

void MoveString(std::string_view& text, std::string& out, Reader reader) {
  const size_t start = out.size();
  out += '"';
  text.remove_prefix(1);
  for (out += TakeSpan(text, kPlain); !text.starts_with('"'); out += TakeSpan(text, kPlain)) {
    AppendCharacter(out, TakeCharacter(text), reader);
  }
  out += '"';
  text.remove_prefix(1);
  TakeSpan(text, kSpace);
  if (reader == Reader::kYaml && text.starts_with(':') &&
      out.size() - start > kLongestImplicitKey) {
    out.insert(start, kExplicitKey);
  }
}

// The server keeps an int64 as it is, and any other number as a float64.
std::string GoNumber(std::string_view text) {
  const auto json = json::JsonView::Trusted(text);
  if (const auto whole = json.Int()) return std::to_string(*whole);
  const auto number = json.Number();
  if (!number) return std::string(text);
  const double size = std::abs(*number);
  if (size == 0) return "0";
  const bool fixed = size >= 1e-6 && size < 1e16;
  std::array<char, 40> buffer{};
  std::string shortest(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), *number,
                                   fixed ? std::chars_format::fixed : std::chars_format::scientific)
                         .ptr);
  if (size >= 1e16 && size < 1e21) {  // Go pads the shortest digits with zeros.
    const size_t length = std::stoul(shortest.substr(shortest.size() - 2)) + (*number < 0 ? 2 : 1);
    shortest.erase(shortest.find('e'));
    std::erase(shortest, '.');
    shortest.resize(length, '0');
  } else if (const size_t padded = shortest.find("e-0"); padded != std::string::npos) {
    shortest.erase(padded + 2, 1);
  }
  return shortest;
}

std::string Reencode(std::string_view text, Reader reader) {
  std::string out;
  out.reserve(text.size());
  for (TakeSpan(text, kSpace); !text.empty(); TakeSpan(text, kSpace)) {
    const char first = text.front();
    if (first == '"') {
      MoveString(text, out, reader);
    } else if (reader == Reader::kGo && (first == '-' || (first >= '0' && first <= '9'))) {
      out += GoNumber(TakeSpan(text, kNumberBytes));
    } else {
      out += first;
      text.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace

std::string JsonPatchBody(json::JsonView patch) { return Reencode(patch.text(), Reader::kGo); }

std::string ApplyBody(json::JsonView object) { return Reencode(object.text(), Reader::kYaml); }

}  // namespace davit::kube

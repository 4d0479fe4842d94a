#include "host/json/json_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "host/base/byte_set.h"
#include "host/base/utf8.h"

namespace davit::json {
namespace {

// The bytes that need no escape in a string.
constexpr base::ByteSet kPlain = base::ByteSet::Range(' ', '~').Without(R"("\)");

}  // namespace

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const size_t plain = kPlain.Span(text);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;

    const char c = text.front();
    const size_t length = base::Utf8SequenceLength(text);
    if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (c == '\n') {
      out += "\\n";
    } else if (length == 1) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += length == 0 ? "\uFFFD" : text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  out += '"';
}

JsonWriter& JsonWriter::Value(std::string_view text) {
  Separate();
  AppendJsonString(out_, text);
  return *this;
}

JsonWriter& JsonWriter::Value(double number) {
  return Raw(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  Separate();
  out_ += json;
  return *this;
}

void JsonWriter::Separate() {
  if (!out_.empty() && out_.back() != '{' && out_.back() != '[' && out_.back() != ':') out_ += ',';
}

}  // namespace davit::json

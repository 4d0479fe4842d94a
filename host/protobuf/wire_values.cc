#include "host/protobuf/wire_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "davit/text.h"
#include "davit/times.h"
#include "host/base/byte_set.h"
#include "host/base/utf8.h"
#include "host/json/json_view.h"
#include "host/wire/object_skimmer.h"

namespace davit::protobuf {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// protozero only asserts this.
void Require(const pbf_reader& reader, pbf_wire_type type) {
  if (reader.wire_type() != type)
    Fail(fmt::format("a field with the number {} has another type than in the host's table",
                     reader.tag()));
}

void AppendTime(std::string& out, std::string_view bytes, bool with_fraction) {
  constexpr std::int64_t kYear1 = -62'135'596'800;
  constexpr std::int64_t kYear10000 = 253'402'300'800;
  if (bytes.empty()) {
    out += "null";
    return;
  }
  const std::int64_t seconds = IntegerAt(bytes, 1);
  const std::int64_t nanoseconds = IntegerAt(bytes, 2);
  if (seconds <= kYear1 || seconds >= kYear10000 || nanoseconds < 0 ||
      nanoseconds >= std::nano::den) {
    Fail("a time is out of range");
  }
  const Time time =
      Time(std::chrono::seconds(seconds)) + std::chrono::microseconds(nanoseconds / 1000);
  out.append("\"").append(with_fraction ? FormatMicroTime(time) : FormatTime(time)).append("\"");
}

void AppendRawJson(std::string& out, std::string_view text) {
  const auto json = json::JsonView::Parse(text.empty() ? "null" : text);
  if (!json) Fail("a free-form field is not JSON");
  // A watch's events are lines. A line break can only be white space here.
  for (const char c : json->text()) {
    if (c != '\n') out += c;
  }
}

void AppendStrings(std::string& out, std::string_view bytes) {
  out += '[';
  for (pbf_reader items = ReaderOf(bytes); items.next(1);) {
    if (out.back() != '[') out += ',';
    AppendString(out, TakeBytes(items));
  }
  out += ']';
}

void AppendDouble(std::string& out, pbf_reader& reader) {
  Require(reader, pbf_wire_type::fixed64);
  const double number = reader.get_double();
  if (!std::isfinite(number)) Fail("a number is not finite");
  // Go's choice of notation. With an exponent, a plugin could not read a large integer as one.
  const bool fixed = number == 0 || (std::abs(number) >= 1e-6 && std::abs(number) < 1e21);
  std::array<char, 32> text{};
  char* const end = std::to_chars(text.begin(), text.end(), number,
                                  fixed ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  out.append(text.begin(), end);
}

}  // namespace

void CheckSize(const std::string& json) {
  if (json.size() > wire::kMaxObjectBytes) Fail("an object is too large");
}

std::string_view TakeBytes(pbf_reader& reader) {
  Require(reader, pbf_wire_type::length_delimited);
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

std::int64_t TakeInteger(pbf_reader& reader) {
  Require(reader, pbf_wire_type::varint);
  return reader.get_int64();
}

std::optional<std::string_view> BytesAt(std::string_view message, std::uint32_t number) {
  pbf_reader reader = ReaderOf(message);
  return reader.next(number) ? std::optional(TakeBytes(reader)) : std::nullopt;
}

std::int64_t IntegerAt(std::string_view message, std::uint32_t number) {
  pbf_reader reader = ReaderOf(message);
  return reader.next(number) ? TakeInteger(reader) : 0;
}

void AppendString(std::string& out, std::string_view text) {
  static constexpr auto kPlain = base::ByteSet::Range(' ', 0x7f).Without(R"("\<>&)");
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = R"("\bfnrt)";
  out += '"';
  while (true) {
    const size_t plain = kPlain.Span(text);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    CheckSize(out);
    if (text.empty()) break;

    const std::string_view character = text.substr(0, base::Utf8SequenceLength(text));
    if (const size_t named = kNamed.find(text[0]); named != std::string_view::npos) {
      out += {'\\', kNames[named]};
    } else if (character.size() == 1) {
      out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    } else if (character == "\u2028" || character == "\u2029") {
      out += character == "\u2028" ? "\\u2028" : "\\u2029";
    } else {
      out += character.empty() ? "\\ufffd" : character;
    }
    text.remove_prefix(std::max<size_t>(character.size(), 1));
  }
  out += '"';
}

void AppendScalar(std::string& out, Type type, pbf_reader& reader) {
  switch (type) {
    case Type::kBool:
      out += TakeInteger(reader) != 0 ? "true" : "false";
      return;
    case Type::kInteger:
      out += std::to_string(TakeInteger(reader));
      return;
    case Type::kDouble:
      return AppendDouble(out, reader);
    case Type::kString:
      return AppendString(out, TakeBytes(reader));
    case Type::kBytes:
      out.append("\"").append(Base64Encode(TakeBytes(reader))).append("\"");
      return;
    case Type::kTime:
    case Type::kMicroTime:
      return AppendTime(out, TakeBytes(reader), type == Type::kMicroTime);
    case Type::kQuantity:
      return AppendString(out, BytesAt(TakeBytes(reader), 1).value_or("0"));
    case Type::kIntOrString: {
      const std::string_view bytes = TakeBytes(reader);
      if (IntegerAt(bytes, 1) != 0) return AppendString(out, BytesAt(bytes, 3).value_or(""));
      out += std::to_string(IntegerAt(bytes, 2));
      return;
    }
    case Type::kRawJson:
      return AppendRawJson(out, BytesAt(TakeBytes(reader), 1).value_or(""));
    case Type::kStrings:
      return AppendStrings(out, TakeBytes(reader));
    default:
      Fail(
          fmt::format("the host's table has no type for a field with the number {}", reader.tag()));
  }
}

}  // namespace davit::protobuf

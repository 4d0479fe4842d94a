#include "host/json/json_view.h"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <utility>

#include "host/base/text.h"
#include "host/json/json_scanner.h"

namespace davit::json {
namespace {

struct StringReceiver : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, StringReceiver> {
  bool String(const char* data, rapidjson::SizeType size, bool /*copy*/) {
    text.assign(data, size);
    return true;
  }
  std::string text;
};

std::string_view Inside(std::string_view text) { return text.substr(1, text.size() - 2); }

[[gnu::noinline]] std::string Unescaped(std::string_view quoted) {
  StringReceiver receiver;
  rapidjson::MemoryStream stream(quoted.data(), quoted.size());
  // Only a lone surrogate fails here. It has no UTF-8 form, so the text stays as it was written.
  if (rapidjson::Reader().Parse(stream, receiver).IsError()) return std::string(Inside(quoted));
  return std::move(receiver.text);
}

}  // namespace

base::Result<JsonView> JsonView::Parse(std::string_view text) {
  JsonScanner scanner(text);
  std::string_view value;
  if (scanner.Value(value, 0) && scanner.AtEnd()) return JsonView(value);
  if (scanner.fault() == ScanFault::kTooDeep) {
    return base::Error{base::ErrorKind::kTooLarge,
                       "JSON is nested deeper than " + std::to_string(kMaxJsonDepth) + " levels"};
  }
  if (scanner.fault() == ScanFault::kIncomplete) return base::Invalid("JSON ends too early");
  const auto offset = scanner.position() - text.data();
  return base::Invalid("malformed JSON at byte " + std::to_string(offset));
}

JsonType JsonView::type() const {
  if (text_.empty()) return JsonType::kAbsent;
  switch (text_.front()) {
    case '{':
      return JsonType::kObject;
    case '[':
      return JsonType::kArray;
    case '"':
      return JsonType::kString;
    case 'n':
      return JsonType::kNull;
    case 't':
    case 'f':
      return JsonType::kBool;
    default:
      return JsonType::kNumber;
  }
}

JsonView JsonView::operator[](std::string_view key) const {
  return JsonDescent(*this).Into(key).value();
}

JsonRange<JsonMember> JsonView::Members() const { return JsonDescent(*this).Members(); }

JsonRange<JsonView> JsonView::Elements() const {
  return JsonRange<JsonView>(is_array() ? text_.substr(1) : std::string_view());
}

std::string JsonView::String() const {
  if (!is_string()) return {};
  return text_.find('\\') == std::string_view::npos ? std::string(Inside(text_)) : Unescaped(text_);
}

bool JsonView::DecodesTo(std::string_view expected) const {
  if (!is_string()) return false;
  if (text_.find('\\') == std::string_view::npos) return Inside(text_) == expected;
  return Unescaped(text_) == expected;
}

std::optional<std::int64_t> JsonView::Int() const { return base::ParseNumber<std::int64_t>(text_); }

std::optional<double> JsonView::Number() const {
  return type() == JsonType::kNumber ? base::ParseNumber<double>(text_) : std::nullopt;
}

JsonDescent& JsonDescent::Into(std::string_view key) {
  const std::string_view text = std::exchange(rest_, {});
  JsonScanner scanner(text);
  if (!scanner.Accept('{')) return *this;
  for (std::string_view name; scanner.Name(name); scanner.Accept(',')) {
    if (JsonView::Trusted(name).IsString(key)) {
      scanner.Peek();
      rest_ = {scanner.position(), text.end()};
      break;
    }
    if (!scanner.SkipValue(0)) break;
  }
  return *this;
}

JsonView JsonDescent::value() const {
  std::string_view text;
  return JsonScanner(rest_).Value(text, 0) ? JsonView::Trusted(text) : JsonView();
}

JsonRange<JsonMember> JsonDescent::Members() const {
  return JsonRange<JsonMember>(rest_.starts_with('{') ? rest_.substr(1) : std::string_view());
}

bool TakeJsonItem(std::string_view& rest, JsonView& element) {
  JsonScanner scanner(rest);
  std::string_view text;
  scanner.Accept(',');
  if (!scanner.Value(text, 0)) return false;
  element = JsonView::Trusted(text);
  rest = {scanner.position(), rest.end()};
  return true;
}

bool TakeJsonItem(std::string_view& rest, JsonMember& member) {
  JsonScanner scanner(rest);
  std::string_view name;
  std::string_view value;
  scanner.Accept(',');
  if (!scanner.Name(name) || !scanner.Value(value, 0)) return false;
  member = {JsonView::Trusted(name), JsonView::Trusted(value)};
  rest = {scanner.position(), rest.end()};
  return true;
}

}  // namespace davit::json

#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "host/json/json_view.h"

namespace davit::json {

// Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
void AppendJsonString(std::string& out, std::string_view text);

// Builds compact JSON text. The caller keeps begins and ends in balance.
class JsonWriter {
 public:
  JsonWriter() { out_.reserve(kUsualBytes); }

  JsonWriter& BeginObject() { return Raw("{"); }
  JsonWriter& BeginArray() { return Raw("["); }
  JsonWriter& EndObject() { return Append('}'); }
  JsonWriter& EndArray() { return Append(']'); }
  JsonWriter& Key(std::string_view name) { return Value(name).Append(':'); }

  JsonWriter& Value(std::string_view text);
  JsonWriter& Value(const char* text) { return Value(std::string_view(text)); }
  JsonWriter& Value(bool flag) { return Raw(flag ? "true" : "false"); }
  JsonWriter& Value(double number);
  JsonWriter& Value(std::integral auto number) { return Raw(std::to_string(number)); }
  JsonWriter& Value(JsonView value) { return Raw(value.exists() ? value.text() : "null"); }
  // `json` is one well-formed value.
  JsonWriter& Raw(std::string_view json);

  template <typename T>
  JsonWriter& Member(std::string_view name, const T& value) {
    return Key(name).Value(value);
  }

  template <typename Range>
  JsonWriter& ArrayMember(std::string_view name, const Range& values) {
    Key(name).BeginArray();
    for (const auto& value : values) Value(value);
    return EndArray();
  }

  std::string Take() { return std::move(out_); }

 private:
  static constexpr size_t kUsualBytes = 200;

  JsonWriter& Append(char c) {
    out_ += c;
    return *this;
  }
  void Separate();

  std::string out_;
};

}  // namespace davit::json

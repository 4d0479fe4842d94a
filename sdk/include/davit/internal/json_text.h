// Json to and from text. It completes davit/json.h: include that.
#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "davit/json.h"

namespace davit {

// Receives the reader's events.
class Json::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(Json& root) : next_(&root) {}

  bool Null() { return Put(nullptr); }
  bool Bool(bool value) { return Put(value); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    Json number;
    number.SetNumber({text, size});
    return Put(std::move(number));
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Put(std::string_view(text, size));
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    next_ = &open_.back()->Edit({text, size});
    return true;
  }
  bool StartObject() { return Open(Object()); }
  bool StartArray() { return Open(Array()); }
  bool EndObject(rapidjson::SizeType /*size*/) { return Close(); }
  bool EndArray(rapidjson::SizeType /*size*/) { return Close(); }

 private:
  bool Put(Json value) {
    if (!open_.empty() && open_.back()->IsArray()) {
      next_ = &open_.back()->EditItems().emplace_back();
    }
    *next_ = std::move(value);
    return true;
  }
  bool Open(Json container) {
    Put(std::move(container));
    open_.push_back(next_);
    return open_.size() <= kMaxDepth;
  }
  bool Close() {
    open_.pop_back();
    return true;
  }

  Json* next_;  // Where the next value goes, unless that is the end of an array.
  std::vector<Json*> open_;
};

inline std::optional<Json> Json::Read(std::string_view text, std::string& problem) {
  Json root;
  Builder builder(root);
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
  // The reader takes a NUL for the end.
  if (!result.IsError() && stream.Tell() != text.size()) {
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  }
  if (!result.IsError()) return root;
  problem = "malformed JSON at byte " + std::to_string(result.Offset()) + ": ";
  problem += result.Code() == rapidjson::kParseErrorTermination
                 ? "It is nested too deeply."
                 : rapidjson::GetParseError_En(result.Code());
  return std::nullopt;
}

inline std::optional<Json> Json::TryParse(std::string_view text) {
  std::string problem;
  return Read(text, problem);
}

inline Json Json::Parse(std::string_view text) {
  std::string problem;
  std::optional<Json> json = Read(text, problem);
  if (!json) throw BadRequest(problem);
  return std::move(*json);
}

namespace internal {

// Bytes that are not ASCII pass as they are.
[[gnu::noinline]] inline void AppendQuoted(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = R"("\bfnrt)";
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  out += '"';
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out += text.substr(copied, i - copied);
    copied = i + 1;
    if (const size_t known = kEscaped.find(text[i]); known != std::string_view::npos) {
      out += {'\\', kLetters[known]};
    } else {
      out += {'\\', 'u', '0', '0', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    }
  }
  out.append(text.substr(copied)) += '"';
}

}  // namespace internal

[[gnu::noinline]] inline void Json::Write(std::string& out) const {
  switch (type_) {
    case Type::kNull:
      out += "null";
      break;
    case Type::kBool:
      out += AsBool() ? "true" : "false";
      break;
    case Type::kInteger:
      out += std::to_string(AsInt());
      break;
    case Type::kNumberText:
      out += *value_.text;
      break;
    case Type::kString:
      internal::AppendQuoted(out, AsString());
      break;
    case Type::kArray:
      out += '[';
      for (const Json& item : items()) {
        if (out.back() != '[') out += ',';
        item.Write(out);
      }
      out += ']';
      break;
    case Type::kObject:
      out += '{';
      for (const auto& [key, value] : members()) {
        if (out.back() != '{') out += ',';
        internal::AppendQuoted(out, key);
        value.Write(out += ':');
      }
      out += '}';
      break;
  }
}

inline std::string Json::Dump() const {
  constexpr size_t kUsualBytes = 255;
  std::string text;
  if (IsObject()) text.reserve(kUsualBytes);
  Write(text);
  return text;
}

}  // namespace davit

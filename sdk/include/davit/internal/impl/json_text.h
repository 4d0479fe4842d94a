// Json to and from text. It completes davit/json.h: include that.
#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "davit/internal/inline.h"
#include "davit/json.h"

namespace davit::internal {

// How many bytes at the start of `text` need no escape in a JSON string.
[[gnu::noinline]] inline size_t PlainPrefix(std::string_view text) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  size_t plain = 0;
  for (uint64_t word = 0;
       std::endian::native == std::endian::little && text.size() - plain >= sizeof word;
       plain += sizeof word) {
    std::memcpy(&word, &text[plain], sizeof word);
    // Tests eight bytes at once: the subtractions set the top bit of a control, a quote or a
    // backslash. A borrow can only mark later bytes wrongly, so the first match is exact.
    const uint64_t borrows = (word - kEachByte * ' ') | ((word ^ (kEachByte * '"')) - kEachByte) |
                             ((word ^ (kEachByte * '\\')) - kEachByte);
    if (const uint64_t found = borrows & ~word & (kEachByte << 7U); found != 0) {
      return plain + (std::countr_zero(found) / 8);
    }
  }
  for (const char c : text.substr(plain)) {
    if (static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\') break;
    ++plain;
  }
  return plain;
}

}  // namespace davit::internal

namespace davit {

// Receives the reader's events.
class Json::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(Json& root) : next_(&root) {}

  bool Null() {
    Next();
    return true;
  }
  bool Bool(bool value) {
    Next() = value;
    return true;
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    Next().SetNumber({text, size});
    return true;
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    Json& value = Next();
    value.value_.text = new std::string(text, size);
    value.type_ = Type::kString;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    next_ = &open_[depth_ - 1]->Edit({text, size});
    if (!next_->IsNull()) *next_ = nullptr;  // Of two members with one name, the last counts.
    return true;
  }
  bool StartObject() { return Open(Object()); }
  bool StartArray() { return Open(Array()); }
  bool EndObject(rapidjson::SizeType /*size*/) { return Close(); }
  bool EndArray(rapidjson::SizeType /*size*/) { return Close(); }

 private:
  // The place of the value that has just been read. It holds null.
  Json& Next() {
    if (depth_ == 0 || !open_[depth_ - 1]->IsArray()) return *next_;
    return open_[depth_ - 1]->EditItems().emplace_back();
  }
  bool Open(Json container) {
    if (depth_ == kMaxDepth) return false;
    Json& place = Next() = std::move(container);
    open_[depth_++] = &place;
    return true;
  }
  bool Close() {
    --depth_;
    return true;
  }

  Json* next_;  // Where the next value goes, unless that is the end of an array.
  size_t depth_ = 0;
  std::array<Json*, kMaxDepth> open_;
};

DAVIT_INLINE std::optional<Json> Json::Read(std::string_view text, std::string& problem) {
  Json root;
  Builder builder(root);
  rapidjson::MemoryStream stream(text.data(), text.size());
  constexpr size_t kUsualStringBytes = 1024;
  rapidjson::Reader reader(nullptr, kUsualStringBytes);
  rapidjson::ParseResult result =
      reader.Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
  // RapidJSON stops at a NUL, so check that it read all of the text.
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

DAVIT_INLINE std::optional<Json> Json::TryParse(std::string_view text) {
  std::string problem;
  return Read(text, problem);
}

DAVIT_INLINE Json Json::Parse(std::string_view text) {
  std::string problem;
  std::optional<Json> json = Read(text, problem);
  if (!json) throw BadRequest(problem);
  return std::move(*json);
}

namespace internal {

// Bytes that are not ASCII pass as they are.
[[gnu::noinline]] DAVIT_INLINE void AppendQuoted(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = R"("\bfnrt)";
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  out += '"';
  while (true) {
    const size_t plain = PlainPrefix(text);
    out.append(text.data(), plain);
    if (plain == text.size()) break;
    const auto byte = static_cast<unsigned char>(text[plain]);
    out += '\\';
    if (const size_t known = kEscaped.find(text[plain]); known != std::string_view::npos) {
      out += kLetters[known];
    } else {
      out += {'u', '0', '0', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    }
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

}  // namespace internal

[[gnu::noinline]] DAVIT_INLINE void Json::Write(std::string& out) const {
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

DAVIT_INLINE std::string Json::Dump() const {
  constexpr size_t kUsualBytes = 255;
  std::string text;
  if (IsObject()) text.reserve(kUsualBytes);
  Write(text);
  return text;
}

}  // namespace davit

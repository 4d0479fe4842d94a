// Json to and from text. It completes davit/json.h: include that.
#pragma once

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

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

template <typename Writer>
void Json::Write(Writer& writer) const {
  const auto write_string = [&writer](const std::string& text) {
    writer.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
  };
  switch (type_) {
    case Type::kNull:
      writer.Null();
      break;
    case Type::kBool:
      writer.Bool(AsBool());
      break;
    case Type::kInteger:
      writer.Int64(AsInt());
      break;
    case Type::kNumberText:
      writer.RawValue(value_.text->data(), value_.text->size(), rapidjson::kNumberType);
      break;
    case Type::kString:
      write_string(AsString());
      break;
    case Type::kArray:
      writer.StartArray();
      for (const Json& item : items()) item.Write(writer);
      writer.EndArray();
      break;
    case Type::kObject:
      writer.StartObject();
      for (const auto& [key, value] : members()) {
        write_string(key);
        value.Write(writer);
      }
      writer.EndObject();
      break;
  }
}

inline std::string Json::Dump() const {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  Write(writer);
  const char* text = buffer.GetString();
  return {text, buffer.GetSize()};
}

}  // namespace davit

#include "host/protobuf/object_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/protobuf/wire_values.h"

namespace davit::protobuf {
namespace {

using Node = ObjectDecoder::Node;

const Node& Whole() {
  static const auto* const whole = new Node{.keep_others = true};
  return *whole;
}

// What is kept of a member or of each element. Null if nothing is.
const Node* KeptOf(const Node& parent, std::string_view name) {
  const auto child = std::ranges::find(parent.children, name, &Node::name);
  if (child == parent.children.end()) return parent.keep_others ? &Whole() : nullptr;
  return child->keep_others || !child->children.empty() ? &*child : nullptr;
}

// Whether Go's omitempty leaves out a value with this JSON.
bool IsEmpty(const Field& field, std::string_view json) {
  if (field.type > Type::kBytes || (field.holder != Holder::kValue && field.type != Type::kBytes))
    return false;
  return json == R"("")" || json == "0" || json == "false";
}

}  // namespace

base::Status ObjectDecoder::Append(std::string_view bytes, std::string& out) {
  json_.clear();
  spans_.clear();
  try {
    Object(kind_, bytes, kept_, 1);
  } catch (const protozero::exception&) {
    return base::Invalid("an object is malformed");
  } catch (const base::StatusError& error) {
    return error.error();
  }
  out += json_;
  if (json_.capacity() > kKeptBufferBytes) std::string().swap(json_);
  return base::Ok{};
}

void ObjectDecoder::Object(const Message& message, std::string_view bytes, const Node& node,
                           int depth, std::string_view constant_members) {
  if (depth > json::kMaxJsonDepth) Fail("an object is nested too deeply");
  json_.append("{").append(constant_members);
  Members(message, bytes, node, depth);
  json_ += '}';
}

// The wire has fields in the order of their numbers, which is not that of the JSON.
void ObjectDecoder::Members(const Message& message, std::string_view bytes, const Node& node,
                            int depth) {
  const size_t first = spans_.size();
  spans_.resize(first + message.fields.size());
  Reader reader = ReaderOf(bytes);
  for (const char* start = bytes.data(); reader.next(); start = reader.data().data()) {
    const std::optional<size_t> position = message.PositionOf(reader.tag());
    if (!position && node.keep_others) {
      Fail(fmt::format("{} has a field with the number {}, which is newer than the host's table",
                       message.name, reader.tag()));
    }
    reader.skip();
    if (!position) continue;
    std::string_view& span = spans_[first + *position];
    span = {span.empty() ? start : span.data(), reader.data().data()};
  }

  for (size_t i = 0; i < message.fields.size(); ++i) {
    const Field& field = message.fields[i];
    const std::string_view span = spans_[first + i];
    // A server sends every field that it holds by value, so one that is absent is unknown to it.
    if (span.empty() && (field.omit_empty || field.holder == Holder::kValue)) continue;
    if (field.name.empty() && field.type == Type::kMessage) {
      Members(*field.message, BytesAt(span, field.number).value_or(""), node, depth);
    } else if (const Node* const kept = KeptOf(node, field.name)) {
      Member(field, span, *kept, depth + 1);
    }
  }
  spans_.resize(first);
}

void ObjectDecoder::Member(const Field& field, std::string_view span, const Node& node, int depth) {
  const size_t start = json_.size();
  Separate();
  json_.append("\"").append(field.name).append("\":");
  const size_t value = json_.size();
  if (Reader reader = ReaderOf(span); !reader.next()) {
    json_ += "null";
  } else if (field.holder == Holder::kList) {
    List(field, span, node, depth);
  } else if (field.holder == Holder::kMap) {
    Map(field, span, node, depth);
  } else {
    Value(field, reader, node, depth);
  }
  const std::string_view json = std::string_view(json_).substr(value);
  if ((field.omit_empty && IsEmpty(field, json)) ||
      (field.omit_zero && !writes_unset_times_ && json == "null")) {
    json_.resize(start);
  }
}

void ObjectDecoder::List(const Field& field, std::string_view span, const Node& node, int depth) {
  const Node* const kept = KeptOf(node, cache::kEachElement);
  json_ += '[';
  for (Reader reader = ReaderOf(span); kept != nullptr && reader.next(field.number);) {
    Separate();
    Value(field, reader, *kept, depth + 1);
  }
  json_ += ']';
}

void ObjectDecoder::Map(const Field& field, std::string_view span, const Node& node, int depth) {
  json_ += '{';
  for (Reader reader = ReaderOf(span); reader.next(field.number);) {
    const std::string_view entry = TakeBytes(reader);
    const std::string_view key = BytesAt(entry, 1).value_or("");
    const Node* const kept = KeptOf(node, key);
    if (kept == nullptr) continue;
    Separate();
    AppendString(json_, key);
    json_ += ':';
    if (Reader value = ReaderOf(entry); value.next(2)) {
      Value(field, value, *kept, depth + 1);
    } else {
      json_ += "null";
    }
  }
  json_ += '}';
}

void ObjectDecoder::Value(const Field& field, Reader& reader, const Node& node, int depth) {
  if (field.type == Type::kMessage) {
    Object(*field.message, TakeBytes(reader), node, depth, field.constant_members);
  } else if (field.message != nullptr) {
    SchemaOr(field, TakeBytes(reader), depth);
  } else {
    AppendScalar(json_, field.type, reader);
  }
  CheckSize(json_);
}

// The parts of a CRD's schema that are either a schema or something else.
void ObjectDecoder::SchemaOr(const Field& field, std::string_view bytes, int depth) {
  const bool or_bool = field.type == Type::kSchemaOrBool;
  if (!or_bool && BytesAt(bytes, 2)) {
    const bool strings = field.type == Type::kSchemaOrStrings;
    List({.number = 2,
          .type = strings ? Type::kString : Type::kMessage,
          .message = strings ? nullptr : field.message},
         bytes, Whole(), depth);
  } else if (const auto schema = BytesAt(bytes, or_bool ? 2 : 1)) {
    Object(*field.message, *schema, Whole(), depth);
  } else {
    json_ += !or_bool ? "null" : IntegerAt(bytes, 1) != 0 ? "true" : "false";
  }
}

void ObjectDecoder::Separate() {
  if (json_.back() != '{' && json_.back() != '[') json_ += ',';
}

}  // namespace davit::protobuf

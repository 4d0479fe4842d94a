#include "host/protobuf/transcoder.h"

#include <algorithm>
#include <utility>

#include "host/protobuf/wire_values.h"
#include "host/wire/object_skimmer.h"

namespace davit::protobuf {
namespace {

// A body is this, and then a runtime.Unknown whose field 2 is the object.
constexpr std::string_view kMagic("k8s\0", 4);
constexpr std::uint32_t kRaw = 2;

void Require(const base::Status& status) {
  if (!status) throw base::StatusError(status.error());
}

std::string_view ObjectIn(std::string_view body) {
  if (!body.starts_with(kMagic)) Fail("a reply is malformed");
  return BytesAt(body.substr(kMagic.size()), kRaw).value_or("");
}

std::string StatusJson(std::string_view bytes) {
  ObjectDecoder::Node kept;
  for (const char* name : {"status", "message", "reason", "code"})
    kept.children.push_back({name, true});
  kept.children.push_back(
      {"details",
       false,
       {{"retryAfterSeconds", true}, {"causes", false, {{"*", false, {{"reason", true}}}}}}});
  std::string json;
  Require(ObjectDecoder(Table::Status(), kept).Append(bytes, json));
  return json.insert(1, json == "{}" ? R"("kind":"Status")" : R"("kind":"Status",)");
}

// Nothing if it has not arrived in full.
std::optional<std::uint64_t> TakeVarint(std::string_view& input) {
  const auto is_last = [](unsigned char byte) { return byte < 0x80; };
  if (input.size() < protozero::max_varint_length && std::ranges::none_of(input, is_last))
    return std::nullopt;
  const char* position = input.data();
  const std::uint64_t value = protozero::decode_varint(&position, input.data() + input.size());
  input.remove_prefix(position - input.data());
  return value;
}

}  // namespace

bool Transcoder::OnData(std::string_view bytes) {
  if (bytes.empty()) return true;
  // A list begins with the magic, and a watch with the highest byte of a length.
  if (!is_json_) is_json_ = bytes[0] != kMagic[0] && static_cast<unsigned char>(bytes[0]) >= '\t';
  if (*is_json_) return json_.OnData(bytes);

  std::string_view input = buffer_.append(bytes);
  try {
    while (Step(input, output_)) {
    }
  } catch (const protozero::exception&) {
    failure_ = "a reply is malformed";
  } catch (const base::StatusError& error) {
    failure_ = error.what();
  }
  buffer_.erase(0, buffer_.size() - input.size());
  const bool wanted = output_.empty() || json_.OnData(output_);
  output_.clear();
  if (buffer_.empty() && buffer_.capacity() > kKeptBufferBytes) buffer_.shrink_to_fit();
  if (output_.capacity() > kKeptBufferBytes) output_.shrink_to_fit();
  return wanted && !failure_;
}

bool ListTranscoder::Step(std::string_view& input, std::string& json) {
  if (state_ == State::kMagic) {
    if (input.size() < kMagic.size()) return false;
    if (!input.starts_with(kMagic)) Fail("a reply is malformed");
    input.remove_prefix(kMagic.size());
    state_ = State::kEnvelope;
  }
  if (state_ == State::kList && list_bytes_left_ == 0) {
    json.append(R"(],"metadata":)").append(metadata_).append("}");
    state_ = State::kDone;
  }
  if (state_ != State::kDone) return StepField(input, json);
  input = {};
  return false;
}

// All the fields of the envelope and of a list have a length.
bool ListTranscoder::StepField(std::string_view& input, std::string& json) {
  constexpr std::uint64_t kMetadata = 1;
  constexpr std::uint64_t kItem = 2;
  std::string_view rest = input;
  const auto tag = TakeVarint(rest);
  const auto length = tag ? TakeVarint(rest) : std::nullopt;
  if (!tag || !length) return false;
  if (static_cast<protozero::pbf_wire_type>(*tag & 7U) !=
      protozero::pbf_wire_type::length_delimited)
    Fail("a list has an unknown form");
  const std::uint64_t number = *tag >> 3U;
  if (state_ == State::kEnvelope && number == kRaw) {
    json += R"({"items":[)";
    list_bytes_left_ = *length;
    state_ = State::kList;
    input = rest;
    return true;
  }
  if (*length > wire::kMaxObjectBytes) Fail("an object is too large");
  if (rest.size() < *length) return false;
  const std::string_view bytes = rest.substr(0, *length);
  const size_t used = input.size() - rest.size() + *length;
  input.remove_prefix(used);
  if (state_ == State::kEnvelope) return true;

  if (used > list_bytes_left_) Fail("a reply is malformed");
  list_bytes_left_ -= used;
  if (number == kItem) {
    if (std::exchange(has_items_, true)) json += ',';
    Require(decoder_.Append(bytes, json));
  } else if (number == kMetadata) {
    metadata_ = R"({"resourceVersion":)";
    AppendString(metadata_, BytesAt(bytes, 2).value_or(""));
    AppendString(metadata_.append(R"(,"continue":)"), BytesAt(bytes, 3).value_or(""));
    metadata_ += '}';
  }
  return true;
}

// A frame is a length in 4 bytes, and a WatchEvent whose object is a whole body.
bool WatchTranscoder::Step(std::string_view& input, std::string& json) {
  constexpr size_t kLengthBytes = 4;
  if (input.size() < kLengthBytes) return false;
  size_t length = 0;
  for (const unsigned char byte : input.substr(0, kLengthBytes)) length = length << 8U | byte;
  if (length > wire::kMaxObjectBytes) Fail("an object is too large");
  if (input.size() < kLengthBytes + length) return false;
  const std::string_view event = input.substr(kLengthBytes, length);
  input.remove_prefix(kLengthBytes + length);

  const std::string_view type = BytesAt(event, 1).value_or("");
  const std::string_view object = ObjectIn(BytesAt(BytesAt(event, 2).value_or(""), 1).value_or(""));
  // Apart, so that a failure leaves no half of an event.
  std::string line = R"({"type":)";
  AppendString(line, type);
  line += R"(,"object":)";
  if (type == "ERROR") {
    line += StatusJson(object);
  } else {
    Require(decoder_.Append(object, line));
  }
  json.append(line).append("}\n");
  return true;
}

std::string ErrorBodyAsJson(std::string body) {
  if (!body.starts_with(kMagic)) return body;
  try {
    return StatusJson(ObjectIn(body));
  } catch (const std::exception&) {
    return "";  // The HTTP status still tells what happened.
  }
}

}  // namespace davit::protobuf

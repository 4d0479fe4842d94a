#include "host/wire/object_skimmer.h"

#include "host/json/json_view.h"

namespace davit::wire {
namespace {

// Longer than any name, even with every character escaped.
constexpr size_t kMaxTextBytes = 2048;

}  // namespace

ObjectSkimmer::ObjectSkimmer(Shape shape, std::string cause)
    : metadata_depth_(shape == Shape::kObject ? 2 : 3), object_{.cause = std::move(cause)} {}

size_t ObjectSkimmer::Feed(std::string_view bytes) {
  size_t used = 0;
  while (used < bytes.size() && !done_) {
    const char c = bytes[used++];
    if (in_string_) {
      if (text_.size() < kMaxTextBytes) text_ += c;
      if (c == '"' && !escaped_) EndString();
      escaped_ = c == '\\' && !escaped_;
    } else if (c == '"') {
      in_string_ = true;
      text_ = c;
    } else if (c == '{' || c == '[') {
      if (++depth_ < keys_.size()) keys_[depth_].clear();
      after_colon_ = false;
    } else if (c == '}' || c == ']') {
      done_ = depth_ <= 1;
      if (!done_) --depth_;
    } else if (c == ':' || c == ',') {
      after_colon_ = c == ':';
    }
  }
  return used;
}

void ObjectSkimmer::EndString() {
  in_string_ = false;
  if (depth_ > metadata_depth_) return;
  const auto parsed = json::JsonView::Parse(text_);
  std::string text = parsed ? parsed->String() : "";
  std::string& key = keys_[depth_];
  if (!after_colon_) {
    key = std::move(text);
  } else if (depth_ == 1 && key == "type") {
    event_type_ = std::move(text);
  } else if (depth_ == metadata_depth_ && keys_[depth_ - 1] == "metadata") {
    if (key == "namespace") object_.name_space = text;
    if (key == "name") object_.name = text;
    if (key == "uid") object_.uid = text;
    if (key == "resourceVersion") object_.resource_version = text;
  }
}

}  // namespace davit::wire

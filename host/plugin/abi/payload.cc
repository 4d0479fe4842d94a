#include "host/plugin/abi/payload.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/kube/resource.h"

namespace davit::plugin {

using json::JsonType;
using json::JsonView;

std::string MessagePayload(std::string_view message) {
  return json::JsonWriter().BeginObject().Member("message", message).EndObject().Take();
}

Payload Payload::Parse(std::string_view text) {
  if (text.empty()) return {JsonView(), ""};
  const auto parsed = JsonView::Parse(text);
  if (parsed && parsed->is_object()) return {*parsed, ""};
  throw base::StatusError(base::ErrorKind::kInvalid,
                          parsed ? "the payload is not a JSON object" : parsed.error().message);
}

Payload::Payload(JsonView object, std::string place) : place_(std::move(place)) {
  for (const json::JsonMember& member : object.Members()) {
    if (member.value.type() != JsonType::kNull) members_.push_back(member);
  }
}

JsonView Payload::Raw(std::string_view name) const {
  for (const json::JsonMember& member : members_) {
    if (member.name.IsString(name)) return member.value;
  }
  return {};
}

JsonView Payload::Typed(std::string_view name, JsonType type) const {
  constexpr std::array<std::string_view, 7> kNames = {
      "absent", "null", "true or false", "a number", "a string", "an array", "an object"};
  const JsonView value = Raw(name);
  if (value.exists() && value.type() != type) {
    Fail(name, fmt::format("must be {}", kNames.at(static_cast<size_t>(type))));
  }
  return value;
}

std::string Payload::Text(std::string_view name) const {
  return Typed(name, JsonType::kString).String();
}

std::string Payload::RequiredText(std::string_view name) const {
  std::string text = Text(name);
  if (text.empty()) Fail(name, "is required");
  return text;
}

std::string Payload::Segment(std::string_view name) const {
  std::string text = Text(name);
  if (!text.empty() && !kube::IsPathSegment(text)) {
    Fail(name, fmt::format(R"(is "{}", but may not be "." or "..", or hold "/" or "%")", text));
  }
  return text;
}

std::string Payload::RequiredSegment(std::string_view name) const {
  std::string text = Segment(name);
  if (text.empty()) Fail(name, "is required");
  return text;
}

bool Payload::Flag(std::string_view name) const { return Typed(name, JsonType::kBool).IsTrue(); }

std::optional<std::int64_t> Payload::Count(std::string_view name) const {
  const JsonView value = Raw(name);
  if (!value.exists()) return std::nullopt;
  const std::int64_t count = value.Int().value_or(-1);
  if (count < 0) Fail(name, "must be a whole number, 0 or more");
  return count;
}

std::optional<base::Duration> Payload::Milliseconds(std::string_view name) const {
  const auto count = Count(name);
  if (!count) return std::nullopt;
  // Sums of times must not overflow.
  constexpr std::chrono::milliseconds kLongest = std::chrono::years(10);
  return std::min(std::chrono::milliseconds(*count), kLongest);
}

size_t Payload::Position(std::string_view name, size_t declared) const {
  const auto position = Count(name);
  if (!position) Fail(name, "is required");
  if (static_cast<size_t>(*position) >= declared) {
    throw base::StatusError(base::ErrorKind::kUndeclared,
                            fmt::format("{}{} is {}, but the manifest declares only {}", place_,
                                        name, *position, declared));
  }
  return *position;
}

Payload Payload::Object(std::string_view name) const {
  const JsonView value = Typed(name, JsonType::kObject);
  if (!value.exists()) Fail(name, "is required");
  return {value, fmt::format("{}{}.", place_, name)};
}

std::vector<Payload> Payload::Objects(std::string_view name) const {
  std::vector<Payload> objects;
  for (const JsonView element : Typed(name, JsonType::kArray).Elements()) {
    if (!element.is_object()) Fail(name, "must hold objects");
    objects.push_back({element, fmt::format("{}{}[{}].", place_, name, objects.size())});
  }
  return objects;
}

std::vector<std::string> Payload::Texts(std::string_view name) const {
  return AsTexts(name, Typed(name, JsonType::kArray));
}

std::vector<std::vector<std::string>> Payload::TextLists(std::string_view name) const {
  std::vector<std::vector<std::string>> lists;
  for (const JsonView element : Typed(name, JsonType::kArray).Elements()) {
    if (!element.is_array()) Fail(name, "must hold arrays of keys");
    lists.push_back(AsTexts(name, element));
  }
  return lists;
}

std::vector<std::string> Payload::AsTexts(std::string_view name, JsonView array) const {
  std::vector<std::string> texts;
  for (const JsonView element : array.Elements()) {
    if (!element.is_string()) Fail(name, "must hold strings");
    texts.push_back(element.String());
  }
  return texts;
}

void Payload::AllowOnly(const std::vector<std::string>& names) const {
  for (const json::JsonMember& member : members_) {
    const std::string name = member.name.String();
    if (std::ranges::find(names, name) != names.end()) continue;
    Fail(base::Printable(name), "is unknown; " + base::Suggest(name, names));
  }
}

void Payload::Fail(std::string_view name, std::string_view problem) const {
  throw base::StatusError(base::ErrorKind::kInvalid, fmt::format("{}{} {}", place_, name, problem));
}

}  // namespace davit::plugin

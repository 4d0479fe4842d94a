#pragma once

#include "davit/internal/codec.h"
#include "davit/internal/inline.h"

namespace davit::internal {

DAVIT_INLINE std::string Place::ToString() const {
  if (parent == nullptr) return "";
  const std::string before = parent->ToString();
  if (key.data() == nullptr) return before + "[" + std::to_string(index) + "]";
  const std::string own = Path({key}).ToString();
  return before + (before.empty() || own.starts_with('[') ? "" : ".") + own;
}

DAVIT_INLINE void Place::Expect(bool holds, const char* expected, const Json& found) const {
  if (holds) return;
  const Place* root = this;
  while (root->parent != nullptr) root = root->parent;
  std::string message = root->key.empty() ? "" : std::string(root->key) + ": ";
  if (parent != nullptr) message += ToString() + ": ";
  const char* what = found.IsNull() ? "null" : "a boolean";
  if (found.IsNumber()) what = "a number";
  if (found.IsString()) what = "a string";
  if (found.IsArray()) what = "a list";
  if (found.IsObject()) what = "an object";
  throw Invalid(message + "is " + what + ", but must be " + expected);
}

DAVIT_INLINE void Decode(const Json& json, const Place& /*place*/, Json& value) { value = json; }

DAVIT_INLINE void Decode(const Json& json, const Place& place, bool& value) {
  place.Expect(json.IsBool(), "a boolean", json);
  value = json.AsBool();
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, int64_t& value) {
  // The API server takes 2.0 for an integer.
  const Json number = json.IsInt() || !json.IsNumber() ? json : Json(json.AsDouble());
  place.Expect(number.IsInt(), "an integer", json);
  value = number.AsInt();
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, double& value) {
  place.Expect(json.IsNumber(), "a number", json);
  value = json.AsDouble();
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, std::string& value) {
  place.Expect(json.IsString(), "a string", json);
  value = json.AsString();
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, Time& value) {
  const std::optional<Time> time = ParseTime(json.AsString());
  place.Expect(time.has_value(), "an RFC 3339 time", json);
  value = *time;
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, Duration& value) {
  const std::optional<Duration> duration = ReadDuration(json.AsString(), /*with_days=*/true);
  place.Expect(duration.has_value(), "a duration such as 1h30m", json);
  value = *duration;
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, Quantity& value) {
  const auto quantity = Quantity::FromJson(json);
  place.Expect(quantity.has_value(), "a quantity such as 500m or 1Gi", json);
  value = *quantity;
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, IntOrString& value) {
  place.Expect(json.IsInt() || json.IsString(), "an integer or a string", json);
  value = json.IsInt() ? IntOrString(json.AsInt()) : IntOrString(json.AsString());
}

DAVIT_INLINE void Decode(const Json& json, const Place& place, Bytes& value) {
  const std::optional<std::string> bytes = Base64Decode(json.AsString());
  place.Expect(json.IsString() && bytes, "base64", json);
  value = *bytes;
}

DAVIT_INLINE Json Encode(Time value) {
  return value == std::chrono::floor<std::chrono::seconds>(value) ? FormatTime(value)
                                                                  : FormatMicroTime(value);
}

DAVIT_INLINE Json Encode(MicroTime value) { return FormatMicroTime(value); }

DAVIT_INLINE Json Encode(Duration value) { return FormatDuration(value); }

DAVIT_INLINE Json Encode(const Quantity& value) { return value.ToJson(); }

DAVIT_INLINE Json Encode(const IntOrString& value) { return value.json(); }

DAVIT_INLINE Json Encode(const Bytes& value) { return Base64Encode(value.value); }

DAVIT_INLINE int EnumTexts::Number(const Json& json, const Place& place,
                                   std::span<const std::string_view> names) {
  constexpr size_t kMostUnknown = 10'000;
  place.Expect(json.IsString(), "a string", json);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == json.AsString()) return static_cast<int>(i);
  }
  EnumTexts& unknown = Get();
  const std::lock_guard lock(unknown.mutex_);
  if (!unknown.numbers_.contains(json.AsString())) {
    place.Expect(unknown.texts_.size() < kMostUnknown, "one of the enum's values", json);
    unknown.texts_.push_back(
        unknown.numbers_.emplace(json.AsString(), unknown.texts_.size()).first->first);
  }
  return static_cast<int>(names.size() + unknown.numbers_.at(json.AsString()));
}

DAVIT_INLINE std::string_view EnumTexts::Text(int number, std::span<const std::string_view> names) {
  const auto position = static_cast<size_t>(number);
  if (position < names.size()) return names[position];
  const std::lock_guard lock(Get().mutex_);
  return Get().texts_.at(position - names.size());
}

DAVIT_INLINE EnumTexts& EnumTexts::Get() {
  static auto* const texts = new EnumTexts;
  return *texts;
}

DAVIT_INLINE FieldReader::FieldReader(const Json& json, const Place& place)
    : json_(json), place_(place) {
  place.Expect(json.IsObject(), "an object", json);
}

DAVIT_INLINE Json FieldReader::Rest() const {
  Json rest;
  if (taken_.size() == json_.size()) return rest;
  for (const auto& [key, value] : json_.members()) {
    if (std::find(taken_.begin(), taken_.end(), &value) == taken_.end()) rest.Edit(key) = value;
  }
  return rest;
}

DAVIT_INLINE const Json* FieldReader::Take(const char* name) {
  const Json& member = json_[name];
  return member.IsNull() ? nullptr : taken_.emplace_back(&member);
}

DAVIT_INLINE Place FieldReader::Below(const char* name) const { return {&place_, name}; }

DAVIT_INLINE FieldWriter::FieldWriter(const Json& unknown)
    : json_(unknown.IsObject() ? unknown : Json::Object()) {}

DAVIT_INLINE void FieldWriter::Set(const char* name, Json&& value) {
  json_.Edit(name) = std::move(value);
}

DAVIT_INLINE void FieldWriter::SetType(const ConstResource& resource) {
  Set("apiVersion", Resource(resource).api_version());
  Set("kind", resource.kind);
}

DAVIT_INLINE Json FieldWriter::Take() { return std::move(json_); }

}  // namespace davit::internal

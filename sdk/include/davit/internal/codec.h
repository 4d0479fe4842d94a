// Converts between JSON and the types that `davit generate` writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "davit/json.h"
#include "davit/optional.h"
#include "davit/quantity.h"
#include "davit/resource.h"
#include "davit/text.h"
#include "davit/values.h"

namespace davit::internal {

// Where a value is in its object, for messages.
struct Place {
  const Place* parent = nullptr;  // Null for the root, whose `key` says what it is.
  std::string_view key{};
  size_t index = 0;  // Of an item, whose `key` is null.

  [[nodiscard]] std::string ToString() const;

  // The message never has the value, which may be a secret.
  void Expect(bool holds, const char* expected, const Json& found) const;
};

void Decode(const Json& json, const Place& place, Json& value);

void Decode(const Json& json, const Place& place, bool& value);

void Decode(const Json& json, const Place& place, int64_t& value);

void Decode(const Json& json, const Place& place, double& value);

void Decode(const Json& json, const Place& place, std::string& value);

void Decode(const Json& json, const Place& place, Time& value);

void Decode(const Json& json, const Place& place, Duration& value);

void Decode(const Json& json, const Place& place, Quantity& value);

void Decode(const Json& json, const Place& place, IntOrString& value);

void Decode(const Json& json, const Place& place, Bytes& value);

Json Encode(Time value);

Json Encode(MicroTime value);

Json Encode(Duration value);

Json Encode(const Quantity& value);

Json Encode(const IntOrString& value);

Json Encode(const Bytes& value);

// An enum's value is a position in `names`. A text that a newer server has added gets a number past
// their end, so that it survives a write.
class EnumTexts {
 public:
  static int Number(const Json& json, const Place& place, std::span<const std::string_view> names);

  static std::string_view Text(int number, std::span<const std::string_view> names);

 private:
  // Not destroyed at exit, when a plugin's threads may still be reading.
  static EnumTexts& Get();

  std::mutex mutex_;
  std::map<std::string, size_t> numbers_;
  std::vector<std::string_view> texts_;  // The keys of `numbers_`, by their numbers.
};

template <typename T>
concept IsList = requires(T list) { list.emplace_back(); };
template <typename T>
concept IsMap = requires { typename T::mapped_type; };

template <typename T>
void DecodeValue(const Json& json, const Place& place, T& value);
template <typename T>
Json EncodeValue(const T& value);

// Reads the members of one JSON object into a struct's fields.
class FieldReader {
 public:
  FieldReader(const Json& json, const Place& place);

  template <typename T>
  void operator()(const char* name, Optional<T>& field) {
    if (const Json* const member = Take(name)) DecodeValue(*member, Below(name), field.Edit());
  }

  // The members that no field took, nulls among them. Null if there are none.
  [[nodiscard]] Json Rest() const;

  const Json* Take(const char* name);

 private:
  [[nodiscard]] Place Below(const char* name) const;

  const Json& json_;
  const Place& place_;
  std::vector<const Json*> taken_;
};

// Writes a struct's fields that are present over its unknown ones.
class FieldWriter {
 public:
  explicit FieldWriter(const Json& unknown);

  template <typename T>
  void operator()(const char* name, const Optional<T>& field) {
    if (field) Set(name, EncodeValue(*field));
  }

  void Set(const char* name, Json&& value);
  void SetType(const ConstResource& resource);
  Json Take();

 private:
  Json json_;
};

template <typename T>
void DecodeValue(const Json& json, const Place& place, T& value) {
  if constexpr (Generated<T>) {
    FieldReader reader(json, place);
    T::VisitFields(value, reader);
    if constexpr (GeneratedKind<T>) {
      reader.Take("apiVersion");
      reader.Take("kind");
    }
    value.unknown_fields = reader.Rest();
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(EnumTexts::Number(json, place, NamesOf(value)));
  } else if constexpr (IsList<T>) {
    place.Expect(json.IsArray(), "a list", json);
    value = T(json.size());
    for (size_t i = 0; i < value.size(); ++i) {
      typename T::value_type item{};
      DecodeValue(json[i], {&place, {}, i}, item);
      value[i] = std::move(item);
    }
  } else if constexpr (IsMap<T>) {
    place.Expect(json.IsObject(), "an object", json);
    for (const auto& [key, member] : json.members()) DecodeValue(member, {&place, key}, value[key]);
  } else {
    Decode(json, place, value);
  }
}

template <typename T>
Json EncodeValue(const T& value) {
  if constexpr (Generated<T>) {
    FieldWriter writer(value.unknown_fields);
    T::VisitFields(value, writer);
    if constexpr (GeneratedKind<T>) writer.SetType(T::kResource);
    return writer.Take();
  } else if constexpr (std::is_enum_v<T>) {
    return EnumTexts::Text(static_cast<int>(value), NamesOf(value));
  } else if constexpr (IsList<T>) {
    Json array = Json::Array();
    for (size_t i = 0; i < value.size(); ++i)
      array.Append(EncodeValue<typename T::value_type>(value[i]));
    return array;
  } else if constexpr (IsMap<T>) {
    Json object = Json::Object();
    for (const auto& [key, member] : value) object.Edit(key) = EncodeValue(member);
    return object;
  } else if constexpr (std::is_convertible_v<T, Json>) {
    return value;
  } else {
    return Encode(value);
  }
}

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/codec.h"
#endif

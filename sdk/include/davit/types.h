// What the types from `davit generate` are made of, and their conversion to and from JSON.
//
// A generated struct converts to Json by itself, and a kind also to Object. So either can be passed
// to any function of the untyped API.
#pragma once

// IWYU pragma: begin_exports
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "davit/json.h"
#include "davit/optional.h"
#include "davit/quantity.h"
#include "davit/resource.h"
#include "davit/times.h"
#include "davit/values.h"
// IWYU pragma: end_exports

#include "davit/internal/codec.h"

namespace davit {

// `T` is a generated type, or that of any field. Throws Invalid, with the field's path, if `json`
// has a value of another type. Members that a struct lacks are kept in its unknown_fields.
template <typename T>
T FromJson(const Json& json) {
  T value{};
  internal::DecodeValue(json, {}, value);
  return value;
}

// It has only the fields that are present.
template <typename T>
Json ToJson(const T& value) {
  return internal::EncodeValue(value);
}

// The text of a generated enum's value, even of one that the enum has no name for.
template <typename Enum>
  requires requires(Enum value) { NamesOf(value); }
std::string ToString(Enum value) {
  return ToJson(value).AsString();
}

template <Generated T>
Json::Json(const T& value) : Json(ToJson(value)) {}

}  // namespace davit

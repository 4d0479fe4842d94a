#pragma once

#include "davit/internal/inline.h"
#include "davit/json.h"

namespace davit {

[[gnu::noinline]] DAVIT_INLINE Json::Json(const char* text)
    : type_(Type::kString), value_{.text = new std::string(text)} {}

[[gnu::noinline]] DAVIT_INLINE Json::Json(std::string_view text)
    : type_(Type::kString), value_{.text = new std::string(text)} {}

DAVIT_INLINE Json::Json(const std::string& text) : Json(std::string_view(text)) {}

[[gnu::noinline]] DAVIT_INLINE Json::Json(std::string&& text)
    : type_(Type::kString), value_{.text = new std::string(std::move(text))} {}

DAVIT_INLINE Json::Json(Json&& other) noexcept
    : type_(std::exchange(other.type_, Type::kNull)), value_(other.value_) {}

DAVIT_INLINE Json& Json::operator=(Json other) noexcept {
  std::swap(type_, other.type_);
  std::swap(value_, other.value_);
  return *this;
}

[[gnu::noinline]] DAVIT_INLINE Json::~Json() {
  if (type_ >= Type::kNumberText) Free();
}

DAVIT_INLINE bool Json::AsBool(bool fallback) const {
  return IsBool() ? value_.integer != 0 : fallback;
}

DAVIT_INLINE int64_t Json::AsInt(int64_t fallback) const {
  return IsInt() ? value_.integer : fallback;
}

DAVIT_INLINE double Json::AsDouble(double fallback) const {
  if (IsInt()) return static_cast<double>(value_.integer);
  if (!IsNumber()) return fallback;
  // The process's locale may have a decimal comma.
  static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strtod_l(value_.text->c_str(), nullptr, kPlain);
}

DAVIT_INLINE const std::string& Json::AsString() const& {
  return IsString() ? *value_.text : Empty<std::string>();
}

DAVIT_INLINE Json::Items Json::items() && { return IsArray() ? std::move(*value_.items) : Items(); }

DAVIT_INLINE const Json& Json::operator[](size_t index) const& {
  return index < items().size() ? items()[index] : Empty<Json>();
}

DAVIT_INLINE Json Json::Edit(std::string_view key) && { return std::move(Edit(key)); }

DAVIT_INLINE Json Json::Set(const Path& path, Json value) && {
  return std::move(Set(path, std::move(value)));
}

DAVIT_INLINE Json Json::Append(Json item) && { return std::move(Append(std::move(item))); }

DAVIT_INLINE Json::Items Json::EditItems() && { return std::move(EditItems()); }

DAVIT_INLINE Json Json::Merge(const Json& patch) && { return std::move(Merge(patch)); }

[[gnu::noinline]] DAVIT_INLINE Json::Json(std::initializer_list<Literal> members) : Json(Object()) {
  for (const Literal& member : members) Edit(member.key) = std::move(member.value);
}

DAVIT_INLINE Json Json::Object() {
  Json object;
  object.value_.members = new Members();
  object.type_ = Type::kObject;
  return object;
}

DAVIT_INLINE Json Json::Array(std::initializer_list<Json> items) {
  Json array;
  array.value_.items = new Items(items);
  array.type_ = Type::kArray;
  return array;
}

[[gnu::noinline]] DAVIT_INLINE Json::Json(const Json& other)
    : type_(other.type_), value_(other.value_) {
  if (IsObject()) {
    value_.members = new Members(*other.value_.members);
  } else if (IsArray()) {
    value_.items = new Items(*other.value_.items);
  } else if (type_ >= Type::kNumberText) {
    value_.text = new std::string(*other.value_.text);
  }
}

[[gnu::noinline]] DAVIT_INLINE void Json::Free() noexcept {
  if (IsObject()) {
    delete value_.members;
  } else if (IsArray()) {
    delete value_.items;
  } else {
    delete value_.text;
  }
}

DAVIT_INLINE const Json::Members& Json::members() const& {
  return IsObject() ? *value_.members : Empty<Members>();
}

DAVIT_INLINE Json::Members Json::members() && {
  return IsObject() ? std::move(*value_.members) : Members();
}

[[gnu::noinline]] DAVIT_INLINE const Json& Json::operator[](std::string_view key) const& {
  const auto found = members().find(key);
  return found == members().end() ? Empty<Json>() : found->second;
}

DAVIT_INLINE std::optional<size_t> Json::Index(std::string_view key) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
  if (error != std::errc() || end != key.data() + key.size()) return std::nullopt;
  return index;
}

DAVIT_INLINE const Json& Json::At(const Path& path) const& {
  const Json* at = this;
  for (const std::string& key : path.keys()) {
    at = at->IsArray() ? &(*at)[Index(key).value_or(at->size())] : &(*at)[key];
  }
  return *at;
}

DAVIT_INLINE bool Json::Contains(const Json& item) const {
  for (const Json& candidate : items()) {
    if (candidate == item) return true;
  }
  return false;
}

[[gnu::noinline]] DAVIT_INLINE Json& Json::Edit(std::string_view key) & {
  if (!IsObject()) *this = Object();
  // The hint makes members that arrive in order cheap.
  return value_.members->try_emplace(value_.members->end(), std::string(key))->second;
}

DAVIT_INLINE Json& Json::Set(const Path& path, Json value) & {
  Json* at = this;
  for (size_t position = 0; position < path.keys().size(); ++position) {
    const std::string& key = path.keys()[position];
    if (!at->IsArray() && !path.IsIndex(position)) {
      at = &at->Edit(key);
      continue;
    }
    const size_t index = Index(key).value_or(at->size());
    if (index >= at->items().size()) {
      throw BadRequest("cannot set " + path.ToString() + ": the array has no item " + key);
    }
    at = &at->EditItems()[index];
  }
  *at = std::move(value);
  return *this;
}

DAVIT_INLINE Json::Items& Json::EditItems() & {
  if (!IsArray()) *this = Array();
  return *value_.items;
}

DAVIT_INLINE Json& Json::Append(Json item) & {
  EditItems().push_back(std::move(item));
  return *this;
}

DAVIT_INLINE bool Json::Erase(std::string_view key) {
  return IsObject() && value_.members->erase(std::string(key)) > 0;
}

DAVIT_INLINE Json& Json::Merge(const Json& patch) & {
  if (!patch.IsObject()) return *this = patch;
  if (!IsObject()) *this = Object();
  for (const auto& [key, value] : patch.members()) {
    if (value.IsNull()) {
      Erase(key);
    } else {
      Edit(key).Merge(value);
    }
  }
  return *this;
}

DAVIT_INLINE void Json::SetNumber(std::string_view text) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value_.integer);
  if (error == std::errc() && end == text.data() + text.size()) {
    type_ = Type::kInteger;
  } else {
    value_.text = new std::string(text);
    type_ = Type::kNumberText;
  }
}

namespace internal {

DAVIT_INLINE Json MergePatch(const Json& from, const Json& to) {
  if (!from.IsObject() || !to.IsObject()) return to;
  Json patch = Json::Object();
  for (const auto& [key, value] : from.members()) {
    if (!to.Has(key)) patch.Edit(key) = nullptr;
  }
  for (const auto& [key, value] : to.members()) {
    if (from[key] != value) patch.Edit(key) = MergePatch(from[key], value);
  }
  return patch;
}

}  // namespace internal

DAVIT_INLINE bool Json::Equals(const Json& other) const {
  if (type_ == Type::kNumberText || other.type_ == Type::kNumberText) {
    if (!IsNumber() || !other.IsNumber()) return false;
    if (type_ == other.type_ && *value_.text == *other.value_.text) return true;
    // 1.0 equals 1, but large numbers that round to the same double may well differ.
    return AsDouble() == other.AsDouble() && __builtin_fabs(AsDouble()) < kExactBelow;
  }
  if (type_ != other.type_) return false;
  if (IsObject()) return members() == other.members();
  if (IsArray()) return items() == other.items();
  if (IsString()) return AsString() == other.AsString();
  return IsNull() || value_.integer == other.value_.integer;
}

}  // namespace davit

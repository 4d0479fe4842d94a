#pragma once

#include <charconv>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "davit/error.h"
#include "davit/path.h"

namespace davit {

namespace internal {
class ObjectText;
}

// A JSON value.
//
//   Json pod = {{"metadata", {{"name", "web"}}}, {"args", Json::Array({"-v", 2})}};
//   pod["metadata"]["name"].AsString();  // "web"
//   pod.At("spec.nodeName").AsString();  // "", since it is missing
//   pod.Set("spec.priority", 10);
//
// Contract:  braces always make an object, and Array() an array. Reading never changes a value and
//            never fails: what is missing or of another type reads as null, "", 0, false or empty.
//            Numbers keep every digit. Members are ordered by name.
// Ownership: a value owns its parts. Reading from a temporary gives a value, not a reference.
// Threading: as a standard container.
class Json {
 public:
  using Items = std::vector<Json>;
  using Members = std::map<std::string, Json, std::less<>>;
  struct Literal;

  // Parse refuses text that nests deeper.
  static constexpr size_t kMaxDepth = 512;

  Json() = default;
  Json(std::nullptr_t) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Json(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      type_ = Type::kBool;
      value_.integer = value ? 1 : 0;
    } else if constexpr (std::is_floating_point_v<T>) {
      SetFloating<std::conditional_t<std::is_same_v<T, float>, float, double>>(value);
    } else if (std::in_range<int64_t>(value)) {
      type_ = Type::kInteger;
      value_.integer = static_cast<int64_t>(value);
    } else {
      SetNumber(std::to_string(value));
    }
  }
  // Not inlined, because literals are everywhere and each would be compiled anew.
  [[gnu::noinline]] Json(const char* text)
      : type_(Type::kString), value_{.text = new std::string(text)} {}
  [[gnu::noinline]] Json(std::string_view text)
      : type_(Type::kString), value_{.text = new std::string(text)} {}
  Json(const std::string& text) : Json(std::string_view(text)) {}
  [[gnu::noinline]] Json(std::string&& text)
      : type_(Type::kString), value_{.text = new std::string(std::move(text))} {}
  Json(std::initializer_list<Literal> members);

  static Json Object();
  static Json Array(std::initializer_list<Json> items = {});
  // An array of a container's elements, and an object of a map's.
  template <typename Container>
  static Json ArrayOf(const Container& container) {
    Json array = Array();
    for (const auto& item : container) array.Append(Json(item));
    return array;
  }
  template <typename Map>
  static Json ObjectOf(const Map& map) {
    Json object = Object();
    for (const auto& [key, value] : map) object.Edit(key) = Json(value);
    return object;
  }

  Json(const Json& other);
  Json(Json&& other) noexcept
      : type_(std::exchange(other.type_, Type::kNull)), value_(other.value_) {}
  Json& operator=(Json other) noexcept {
    std::swap(type_, other.type_);
    std::swap(value_, other.value_);
    return *this;
  }
  [[gnu::noinline]] ~Json() {
    if (type_ >= Type::kNumberText) Free();
  }

  // Throws BadRequest, with cause and offset, if `text` is not one JSON value.
  static Json Parse(std::string_view text);
  static std::optional<Json> TryParse(std::string_view text);
  // Compact text. Equal objects list their members in the same order.
  [[nodiscard]] std::string Dump() const;

  [[nodiscard]] bool IsNull() const { return type_ == Type::kNull; }
  [[nodiscard]] bool IsBool() const { return type_ == Type::kBool; }
  [[nodiscard]] bool IsInt() const { return type_ == Type::kInteger; }
  [[nodiscard]] bool IsNumber() const { return IsInt() || type_ == Type::kNumberText; }
  [[nodiscard]] bool IsString() const { return type_ == Type::kString; }
  [[nodiscard]] bool IsArray() const { return type_ == Type::kArray; }
  [[nodiscard]] bool IsObject() const { return type_ == Type::kObject; }

  [[nodiscard]] bool AsBool(bool fallback = false) const {
    return IsBool() ? value_.integer != 0 : fallback;
  }
  [[nodiscard]] int64_t AsInt(int64_t fallback = 0) const {
    return IsInt() ? value_.integer : fallback;
  }
  [[nodiscard]] double AsDouble(double fallback = 0) const {
    if (IsInt()) return static_cast<double>(value_.integer);
    if (!IsNumber()) return fallback;
    // The process's locale may have a decimal comma.
    static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
    return strtod_l(value_.text->c_str(), nullptr, kPlain);
  }
  [[nodiscard]] const std::string& AsString() const& {
    return IsString() ? *value_.text : Empty<std::string>();
  }
  [[nodiscard]] std::string AsString() && { return AsString(); }

  [[nodiscard]] const Items& items() const& { return IsArray() ? *value_.items : Empty<Items>(); }
  [[nodiscard]] Items items() && { return IsArray() ? std::move(*value_.items) : Items(); }
  [[nodiscard]] const Members& members() const&;
  [[nodiscard]] Members members() &&;
  // The number of items or members.
  [[nodiscard]] size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  const Json& operator[](std::string_view key) const&;
  const Json& operator[](size_t index) const& {
    return index < items().size() ? items()[index] : Empty<Json>();
  }
  [[nodiscard]] const Json& At(const Path& path) const&;
  Json operator[](std::string_view key) && { return (*this)[key]; }
  Json operator[](size_t index) && { return (*this)[index]; }
  [[nodiscard]] Json At(const Path& path) && { return At(path); }
  // Whether an object has this member, even if it is null.
  [[nodiscard]] bool Has(std::string_view key) const;
  // Whether an array has an item equal to `item`.
  [[nodiscard]] bool Contains(const Json& item) const;

  // The changing calls first turn a value of another type into an empty object or array.

  // The member, which is added as null if it is missing: `labels.Edit(key) = "true"`.
  Json& Edit(std::string_view key) &;
  // Creates the objects on the way. An index must exist: else it throws BadRequest. Returns *this.
  Json& Set(const Path& path, Json value) &;
  Json& Append(Json item) &;
  Items& EditItems() &;
  // Whether the member was there.
  bool Erase(std::string_view key);
  // Applies a merge patch (RFC 7386): null deletes, and arrays are replaced whole.
  Json& Merge(const Json& patch) &;

  // On a temporary they give a value.
  Json Edit(std::string_view key) && { return std::move(Edit(key)); }
  Json Set(const Path& path, Json value) && { return std::move(Set(path, std::move(value))); }
  Json Append(Json item) && { return std::move(Append(std::move(item))); }
  Items EditItems() && { return std::move(EditItems()); }
  Json Merge(const Json& patch) && { return std::move(Merge(patch)); }

  friend bool operator==(const Json& a, const Json& b) { return a.Equals(b); }
  template <typename Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Json& json) {
    return out << json.Dump();
  }

 private:
  friend class internal::ObjectText;
  class Builder;
  // kNumberText is any number that int64_t cannot hold. It and the types after it own memory.
  enum class Type : uint8_t { kNull, kBool, kInteger, kNumberText, kString, kArray, kObject };
  union Value {
    int64_t integer;
    std::string* text;
    Items* items;
    Members* members;
  };

  static constexpr double kExactBelow = 0x1p53;  // A double holds each integer below it.

  // Not destroyed at exit, when a plugin's threads may still be reading.
  template <typename T>
  static const T& Empty() {
    static const T* const kEmpty = new T();
    return *kEmpty;
  }
  static std::optional<size_t> Index(std::string_view key);
  static std::optional<Json> Read(std::string_view text, std::string& problem);
  void Write(std::string& out) const;
  void SetNumber(std::string_view text);
  template <typename Floating>
  void SetFloating(Floating value);
  [[nodiscard]] bool Equals(const Json& other) const;
  void Free() noexcept;

  Type type_ = Type::kNull;
  Value value_{.integer = 0};
};

// One member of an object in braces.
struct Json::Literal {
  std::string_view key;
  mutable Json value;  // Moved out of the list, so that nesting does not copy at each level.
};

[[gnu::noinline]] inline Json::Json(std::initializer_list<Literal> members) : Json(Object()) {
  for (const Literal& member : members) Edit(member.key) = std::move(member.value);
}

inline Json Json::Object() {
  Json object;
  object.value_.members = new Members();
  object.type_ = Type::kObject;
  return object;
}

inline Json Json::Array(std::initializer_list<Json> items) {
  Json array;
  array.value_.items = new Items(items);
  array.type_ = Type::kArray;
  return array;
}

[[gnu::noinline]] inline Json::Json(const Json& other) : type_(other.type_), value_(other.value_) {
  if (IsObject()) {
    value_.members = new Members(*other.value_.members);
  } else if (IsArray()) {
    value_.items = new Items(*other.value_.items);
  } else if (type_ >= Type::kNumberText) {
    value_.text = new std::string(*other.value_.text);
  }
}

inline void Json::Free() noexcept {
  if (IsObject()) {
    delete value_.members;
  } else if (IsArray()) {
    delete value_.items;
  } else {
    delete value_.text;
  }
}

inline const Json::Members& Json::members() const& {
  return IsObject() ? *value_.members : Empty<Members>();
}

inline Json::Members Json::members() && {
  return IsObject() ? std::move(*value_.members) : Members();
}

inline size_t Json::size() const { return IsObject() ? members().size() : items().size(); }

[[gnu::noinline]] inline const Json& Json::operator[](std::string_view key) const& {
  const auto found = members().find(key);
  return found == members().end() ? Empty<Json>() : found->second;
}

inline std::optional<size_t> Json::Index(std::string_view key) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
  if (error != std::errc() || end != key.data() + key.size()) return std::nullopt;
  return index;
}

inline const Json& Json::At(const Path& path) const& {
  const Json* at = this;
  for (const std::string& key : path.keys()) {
    at = at->IsArray() ? &(*at)[Index(key).value_or(at->size())] : &(*at)[key];
  }
  return *at;
}

inline bool Json::Has(std::string_view key) const { return members().contains(key); }

inline bool Json::Contains(const Json& item) const {
  for (const Json& candidate : items()) {
    if (candidate == item) return true;
  }
  return false;
}

[[gnu::noinline]] inline Json& Json::Edit(std::string_view key) & {
  if (!IsObject()) *this = Object();
  // The hint makes members that arrive in order cheap.
  return value_.members->try_emplace(value_.members->end(), std::string(key))->second;
}

inline Json& Json::Set(const Path& path, Json value) & {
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

inline Json::Items& Json::EditItems() & {
  if (!IsArray()) *this = Array();
  return *value_.items;
}

inline Json& Json::Append(Json item) & {
  EditItems().push_back(std::move(item));
  return *this;
}

inline bool Json::Erase(std::string_view key) {
  return IsObject() && value_.members->erase(std::string(key)) > 0;
}

inline Json& Json::Merge(const Json& patch) & {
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

inline void Json::SetNumber(std::string_view text) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value_.integer);
  if (error == std::errc() && end == text.data() + text.size()) {
    type_ = Type::kInteger;
  } else {
    value_.text = new std::string(text);
    type_ = Type::kNumberText;
  }
}

template <typename Floating>
void Json::SetFloating(Floating value) {
  if (__builtin_isfinite(value) == 0) return;  // JSON has no way to write it but null.
  // The shortest text of 100000 is 1e+05, which the API server refuses for an integer.
  if (__builtin_fabs(value) < kExactBelow &&
      static_cast<Floating>(static_cast<int64_t>(value)) == value) {
    *this = static_cast<int64_t>(value);
    return;
  }
  std::string text(32, '\0');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
  SetNumber(text);
}

inline bool Json::Equals(const Json& other) const {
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

#include "davit/internal/json_text.h"  // IWYU pragma: export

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
void AppendQuoted(std::string& out, std::string_view text);
}  // namespace internal

// A struct that `davit generate` wrote, and one that is a whole kind.
template <typename T>
concept Generated = requires { &T::unknown_fields; };
template <typename T>
concept GeneratedKind = Generated<T> && requires { T::kResource; };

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
  Json(const char* text);
  Json(std::string_view text);
  Json(const std::string& text);
  Json(std::string&& text);
  Json(std::initializer_list<Literal> members);
  template <Generated T>
  Json(const T& value);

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
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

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

  [[nodiscard]] bool AsBool(bool fallback = false) const;
  [[nodiscard]] int64_t AsInt(int64_t fallback = 0) const;
  [[nodiscard]] double AsDouble(double fallback = 0) const;
  [[nodiscard]] const std::string& AsString() const&;
  [[nodiscard]] std::string AsString() && { return AsString(); }

  [[nodiscard]] const Items& items() const& { return IsArray() ? *value_.items : Empty<Items>(); }
  [[nodiscard]] Items items() &&;
  [[nodiscard]] const Members& members() const&;
  [[nodiscard]] Members members() &&;
  // The number of items or members.
  [[nodiscard]] size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }

  const Json& operator[](std::string_view key) const&;
  const Json& operator[](size_t index) const&;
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
  Json Edit(std::string_view key) &&;
  Json Set(const Path& path, Json value) &&;
  Json Append(Json item) &&;
  Items EditItems() &&;
  Json Merge(const Json& patch) &&;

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

inline size_t Json::size() const { return IsObject() ? members().size() : items().size(); }

inline bool Json::Has(std::string_view key) const { return members().contains(key); }

namespace internal {

// The merge patch that turns `from` into `to`.
Json MergePatch(const Json& from, const Json& to);

}  // namespace internal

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

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/json.h"
#include "davit/internal/impl/json_text.h"
#endif

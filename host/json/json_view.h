#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "host/base/result.h"

namespace davit::json {

enum class JsonType { kAbsent, kNull, kBool, kNumber, kString, kArray, kObject };

template <typename Item>
class JsonRange;
struct JsonMember;

// Reads one JSON value in place, without building a tree. Numbers stay text until asked for.
//
// Contract:  a missing or wrongly typed value reads as absent or empty. A look-up scans the text.
// Ownership: borrows the text.
class JsonView {
 public:
  JsonView() = default;

  // Checks syntax, UTF-8 and depth.
  static base::Result<JsonView> Parse(std::string_view text);
  // For exactly one value that was checked before, or written by JsonWriter.
  static JsonView Trusted(std::string_view text) { return JsonView(text); }

  JsonType type() const;
  bool exists() const { return !text_.empty(); }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_array() const { return text_.starts_with('['); }
  bool is_string() const { return text_.starts_with('"'); }
  std::string_view text() const { return text_; }

  JsonView operator[](std::string_view key) const;
  JsonRange<JsonMember> Members() const;
  JsonRange<JsonView> Elements() const;

  std::string String() const;
  // For people: a string without its quotes, or any other value as JSON.
  std::string PlainText() const { return is_string() ? String() : std::string(text()); }
  bool IsString(std::string_view expected) const {
    // Most calls compare member names, which usually differ in the first byte.
    return text_.size() >= expected.size() + 2 &&
           (expected.empty() || text_[1] == expected[0] || text_[1] == '\\') && DecodesTo(expected);
  }
  std::optional<std::int64_t> Int() const;
  std::optional<double> Number() const;
  bool IsTrue() const { return text_ == "true"; }

 private:
  explicit JsonView(std::string_view text) : text_(text) {}
  bool DecodesTo(std::string_view expected) const;

  std::string_view text_;
};

struct JsonMember {
  JsonView name;
  JsonView value;
};

// Looks up a nested member. Unlike chained operator[], it does not scan each level to its end.
class JsonDescent {
 public:
  explicit JsonDescent(JsonView top) : rest_(top.text()) {}

  JsonDescent& Into(std::string_view key);
  JsonView value() const;
  JsonRange<JsonMember> Members() const;

 private:
  std::string_view rest_;  // From the start of the value reached; empty if that is absent.
};

// Take the next item off the inside of an array or object. False at its end.
bool TakeJsonItem(std::string_view& rest, JsonView& element);
bool TakeJsonItem(std::string_view& rest, JsonMember& member);

template <typename Item>
class JsonRange {
 public:
  struct End {};
  class Iterator {
   public:
    explicit Iterator(std::string_view rest) : rest_(rest) { ++*this; }
    const Item& operator*() const { return item_; }
    Iterator& operator++() {
      valid_ = TakeJsonItem(rest_, item_);
      return *this;
    }
    bool operator==(End /*end*/) const { return !valid_; }

   private:
    std::string_view rest_;
    Item item_;
    bool valid_ = false;
  };

  explicit JsonRange(std::string_view inside) : inside_(inside) {}
  Iterator begin() const { return Iterator(inside_); }
  End end() const { return {}; }
  bool empty() const { return begin() == end(); }

 private:
  std::string_view inside_;
};

}  // namespace davit::json

#pragma once

#include <davit/abi.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/base/clock.h"
#include "host/json/json_view.h"

namespace davit::plugin {

// {"message": message}
std::string MessagePayload(std::string_view message);

// A JSON object from a plugin, read by name and type. null counts as absent. Whatever is missing or
// mistyped throws a StatusError of the kind kInvalid that names the member.
//
// Ownership: borrows the text.
class Payload {
 public:
  static Payload Parse(std::string_view text);

  json::JsonView Raw(std::string_view name) const;
  bool Has(std::string_view name) const { return Raw(name).exists(); }

  std::string Text(std::string_view name) const;
  std::string RequiredText(std::string_view name) const;
  // Text that is safe as one segment of a URL path.
  std::string Segment(std::string_view name) const;
  std::string RequiredSegment(std::string_view name) const;
  bool Flag(std::string_view name) const;
  std::optional<std::int64_t> Count(std::string_view name) const;
  std::optional<base::Duration> Milliseconds(std::string_view name) const;
  // An index into a manifest list of size `declared`. Out of range is DAVIT_UNDECLARED.
  size_t Position(std::string_view name, size_t declared) const;

  json::JsonView Typed(std::string_view name, json::JsonType type) const;
  Payload Object(std::string_view name) const;
  std::vector<Payload> Objects(std::string_view name) const;
  std::vector<std::string> Texts(std::string_view name) const;
  std::vector<std::vector<std::string>> TextLists(std::string_view name) const;

  // Refuses any other member, and suggests the nearest of these.
  void AllowOnly(const std::vector<std::string>& names) const;

  template <typename T>
  T Choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string text = RequiredText(name);
    std::string known;
    for (const auto& [word, value] : choices) {
      if (word == text) return value;
      known.append(known.empty() ? "" : ", ").append(word);
    }
    Fail(name, "is \"" + text + "\", and must be one of " + known);
  }

  const std::vector<json::JsonMember>& members() const { return members_; }
  // The prefix of its members' names in messages, such as "watches[0].".
  const std::string& place() const { return place_; }

  [[noreturn]] void Fail(std::string_view name, std::string_view problem) const;

 private:
  Payload(json::JsonView object, std::string place);
  std::vector<std::string> AsTexts(std::string_view name, json::JsonView array) const;

  std::vector<json::JsonMember> members_;
  std::string place_;
};

}  // namespace davit::plugin

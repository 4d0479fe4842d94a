#include "host/plugin/review/json_patch.h"

#include <algorithm>
#include <map>
#include <vector>

#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

using json::JsonView;
using Members = std::map<std::string, JsonView>;

Members MembersOf(JsonView object) {
  Members members;
  for (const auto& [name, value] : object.Members()) members.insert_or_assign(name.String(), value);
  return members;
}

std::vector<JsonView> ItemsOf(JsonView array) {
  std::vector<JsonView> items;
  for (const JsonView item : array.Elements()) items.push_back(item);
  return items;
}

JsonView Find(const Members& members, const std::string& name) {
  const auto found = members.find(name);
  return found == members.end() ? JsonView() : found->second;
}

std::string Child(std::string pointer, std::string_view name) {
  pointer += '/';
  for (const char c : name) {
    if (c == '~' || c == '/') {
      pointer += c == '~' ? "~0" : "~1";
    } else {
      pointer += c;
    }
  }
  return pointer;
}

bool Equal(JsonView a, JsonView b) {
  if (a.text() == b.text()) return true;
  if (a.type() != b.type()) return false;
  if (a.is_string()) return a.String() == b.String();
  if (a.is_array()) return std::ranges::equal(ItemsOf(a), ItemsOf(b), Equal);
  return a.is_object() &&
         std::ranges::equal(MembersOf(a), MembersOf(b), [](const auto& left, const auto& right) {
           return left.first == right.first && Equal(left.second, right.second);
         });
}

// Whether `original` has a member, at any depth outside arrays, that `before` lacks.
bool HasUnseen(JsonView original, JsonView before) {
  if (!original.is_object() || original.text() == before.text()) return false;
  const Members seen = MembersOf(before);
  return std::ranges::any_of(MembersOf(original), [&](const auto& member) {
    return !seen.contains(member.first) || HasUnseen(member.second, seen.at(member.first));
  });
}

class Differ {
 public:
  Differ() { out_.BeginArray(); }

  // Any of the three may be absent.
  void Value(const std::string& pointer, JsonView original, JsonView before, JsonView after) {
    if (before.text() == after.text()) return;
    const bool cleared = !after.exists() || after.type() == json::JsonType::kNull;
    if (original.is_object() && (after.is_object() || (cleared && HasUnseen(original, before)))) {
      Object(pointer, original, before, after);
    } else if (original.is_array() && before.is_array() && after.is_array()) {
      Array(pointer, original, before, after);
    } else if (!after.exists()) {
      if (original.exists()) Write("remove", pointer, {});
    } else if (!Equal(before, after) && !Equal(original, after)) {
      Write(original.exists() ? "replace" : "add", pointer, after);
    }
  }

  std::string Take() { return changed_ ? out_.EndArray().Take() : ""; }

 private:
  void Object(const std::string& pointer, JsonView original, JsonView before, JsonView after) {
    const Members stored = MembersOf(original);
    const Members seen = before.text() == original.text() ? stored : MembersOf(before);
    const Members wanted = MembersOf(after);
    for (const auto& [name, value] : seen) {
      if (!wanted.contains(name)) Value(Child(pointer, name), Find(stored, name), value, {});
    }
    for (const auto& [name, value] : wanted) {
      const JsonView earlier = Find(seen, name);
      if (earlier.text() == value.text()) continue;
      Value(Child(pointer, name), Find(stored, name), earlier, value);
    }
  }

  // The items that both ends have in common are left alone, so an insertion is one operation.
  void Array(const std::string& pointer, JsonView original, JsonView before, JsonView after) {
    const std::vector<JsonView> stored = ItemsOf(original);
    const std::vector<JsonView> seen = ItemsOf(before);
    const std::vector<JsonView> wanted = ItemsOf(after);
    if (stored.size() != seen.size()) return Write("replace", pointer, after);
    const auto item = [&](size_t index) { return Child(pointer, std::to_string(index)); };
    size_t seen_end = seen.size();
    size_t wanted_end = wanted.size();
    while (seen_end != wanted_end && std::min(seen_end, wanted_end) > 0 &&
           Equal(seen[seen_end - 1], wanted[wanted_end - 1])) {
      --seen_end;
      --wanted_end;
    }
    const size_t paired = std::min(seen_end, wanted_end);
    for (size_t i = 0; i < paired; ++i) Value(item(i), stored[i], seen[i], wanted[i]);
    for (size_t i = seen_end; i > paired; --i) Write("remove", item(i - 1), {});
    for (size_t i = paired; i < wanted_end; ++i) Write("add", item(i), wanted[i]);
  }

  void Write(std::string_view operation, const std::string& pointer, JsonView value) {
    changed_ = true;
    out_.BeginObject().Member("op", operation).Member("path", pointer);
    if (value.exists()) out_.Member("value", value);
    out_.EndObject();
  }

  json::JsonWriter out_;
  bool changed_ = false;
};

}  // namespace

std::string DeriveJsonPatch(JsonView original, JsonView before, JsonView after) {
  Differ differ;
  differ.Value("", original, before, after);
  return differ.Take();
}

}  // namespace davit::plugin

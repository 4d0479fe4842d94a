#include "sdk/testkit/json_patch.h"

#include <charconv>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace davit::testing {
namespace {

using Pointer = std::vector<std::string>;

[[noreturn]] void Reject() { throw Invalid("the JSON patch does not fit the object"); }

Pointer ParsePointer(std::string_view text) {
  if (!text.starts_with('/')) Reject();
  Pointer keys;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      keys.emplace_back();
    } else if (text[i] == '~' && i + 1 < text.size()) {
      keys.back() += text[++i] == '1' ? '/' : '~';
    } else {
      keys.back() += text[i];
    }
  }
  return keys;
}

// An index below `limit`.
std::ptrdiff_t Index(const std::string& key, size_t limit) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
  if (error != std::errc() || end != key.data() + key.size() || index >= limit) Reject();
  return static_cast<std::ptrdiff_t>(index);
}

Json& Child(Json& parent, const std::string& key) {
  if (parent.IsArray()) return parent.EditItems()[Index(key, parent.size())];
  if (!parent.Has(key)) Reject();
  return parent.Edit(key);
}

Json& Parent(Json& document, const Pointer& pointer) {
  Json* at = &document;
  for (size_t i = 0; i + 1 < pointer.size(); ++i) at = &Child(*at, pointer[i]);
  return *at;
}

Json& Existing(Json& document, const Pointer& pointer) {
  return Child(Parent(document, pointer), pointer.back());
}

void Add(Json& document, const Pointer& pointer, Json value) {
  Json& parent = Parent(document, pointer);
  const std::string& key = pointer.back();
  if (parent.IsObject()) {
    parent.Edit(key) = std::move(value);
  } else if (parent.IsArray()) {
    Json::Items& items = parent.EditItems();
    items.insert(key == "-" ? items.end() : items.begin() + Index(key, items.size() + 1),
                 std::move(value));
  } else {
    Reject();
  }
}

Json Remove(Json& document, const Pointer& pointer) {
  Json& parent = Parent(document, pointer);
  Json removed = Child(parent, pointer.back());
  if (!parent.Erase(pointer.back())) {
    parent.EditItems().erase(parent.EditItems().begin() + Index(pointer.back(), parent.size()));
  }
  return removed;
}

void Apply(Json& document, const Json& operation) {
  const std::string& name = operation["op"].AsString();
  const Pointer path = ParsePointer(operation["path"].AsString());
  if (name == "add") {
    Add(document, path, operation["value"]);
  } else if (name == "remove") {
    Remove(document, path);
  } else if (name == "replace") {
    Existing(document, path) = operation["value"];
  } else if (name == "move") {
    Add(document, path, Remove(document, ParsePointer(operation["from"].AsString())));
  } else if (name == "copy") {
    Add(document, path, Existing(document, ParsePointer(operation["from"].AsString())));
  } else if (name != "test" || Existing(document, path) != operation["value"]) {
    Reject();
  }
}

}  // namespace

Json ApplyJsonPatch(Json document, const Json& operations) {
  if (!operations.IsArray()) Reject();
  for (const Json& operation : operations.items()) Apply(document, operation);
  return document;
}

}  // namespace davit::testing

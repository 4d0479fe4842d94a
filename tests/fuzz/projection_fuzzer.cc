// The input is a line of paths, such as "spec.containers.*.name,status", and then an object.
#include <set>
#include <sstream>
#include <string>

#include "host/cache/projection.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

cache::FieldSet ParseFields(std::string_view line) {
  cache::FieldSet fields;
  std::istringstream paths{std::string(line)};
  for (std::string text; std::getline(paths, text, ',');) {
    cache::FieldPath path;
    std::istringstream keys(text);
    for (std::string key; std::getline(keys, key, '.');) path.push_back(key);
    fields.Add(path);
  }
  return fields;
}

// With two members of one name, which of them a look-up finds is not defined.
bool HasRepeatedName(json::JsonView value) {
  std::set<std::string> names;
  for (const json::JsonMember& member : value.Members()) {
    if (!names.insert(member.name.String()).second || HasRepeatedName(member.value)) return true;
  }
  for (const json::JsonView element : value.Elements()) {
    if (HasRepeatedName(element)) return true;
  }
  return false;
}

}  // namespace

void Fuzz(std::string_view input) {
  const size_t newline = input.find('\n');
  if (newline > 200) return;
  const cache::Projection projection(ParseFields(input.substr(0, newline)));
  const std::string_view text = input.substr(newline + 1);

  json::JsonScanner scanner(text);
  std::string cut;
  const bool accepted = projection.Apply(scanner, cut) && scanner.AtEnd();
  const auto object = json::JsonView::Parse(text);
  Require(accepted == (object && object->is_object()), "exactly the JSON objects are accepted");
  if (!accepted) return;

  const auto result = json::JsonView::Parse(cut);
  Require(static_cast<bool>(result), "the result is JSON");
  std::string cut_twice;
  projection.Apply(*result, cut_twice);
  Require(cut_twice == cut, "a second cut changes nothing");

  if (HasRepeatedName(*object)) return;
  for (const cache::FieldPath& path : projection.fields().paths()) {
    if (path.empty() || path[0] == "apiVersion" || path[0] == "kind") continue;
    Require(cache::ScalarsAt(*result, path) == cache::ScalarsAt(*object, path),
            "a declared field keeps its values");
  }
}

}  // namespace davit::test

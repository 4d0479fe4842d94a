#include "host/generate/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "davit/path.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/generate/names.h"
#include "host/schema/builtin.h"
#include "host/schema/paths.h"

namespace davit::generate {
namespace {

using schema::Kind;

// Splits at each comma that is not in quotes.
std::vector<std::string> SplitPaths(std::string_view text) {
  std::vector<std::string> paths(1);
  bool quoted = false;
  for (const char c : text) {
    quoted ^= c == '"';
    if (c == ',' && !quoted) {
      paths.emplace_back();
    } else {
      paths.back() += c;
    }
  }
  for (std::string& path : paths) boost::trim(path);
  std::erase(paths, "");
  return paths;
}

const Kind& FindKind(const std::vector<Kind>& custom, const std::string& name) {
  const std::string bare = base::AsciiLower(name.substr(name.rfind('/') + 1));
  std::vector<std::string> all;
  std::vector<std::string> alike;
  for (const std::vector<Kind>* kinds : {&custom, &schema::BuiltinKinds()}) {
    for (const Kind& kind : *kinds) {
      if (kind.FullName() == name) return kind;
      all.push_back(kind.FullName());
      if (base::AsciiLower(kind.kind) == bare || kind.resource.plural == bare)
        alike.push_back(all.back());
    }
  }
  if (const auto nearest = base::Nearest(name, all); alike.empty() && nearest)
    alike.push_back(*nearest);
  throw base::InvalidInput("there is no such kind; " +
                           (alike.empty()
                                ? "write a built-in one like v1/Pod or apps/v1/Deployment, and "
                                  "give a custom one's file with --crd"
                                : "did you mean " + base::Join(alike, " or ") + "?"));
}

cache::FieldPath ReadPath(const Kind& kind, const std::string& text) {
  try {
    // A shell removes the quotes of labels["a.b/c"], unless the whole argument is in quotes.
    const auto resolved = schema::ResolvePath(*kind.schema, Path(text).ThroughAllItems().keys());
    if (!resolved) throw base::StatusError(resolved.error());
    return *resolved;
  } catch (const BadRequest& error) {
    throw base::InvalidInput(
        fmt::format("{}, and put the argument in single quotes for the shell", error.what()));
  }
}

// [NAME=]GROUP/VERSION/KIND[:PATH,...]
Selection ReadArgument(const std::vector<Kind>& custom, std::string_view argument) {
  if (!base::IsUtf8(argument)) throw base::InvalidInput("it is not UTF-8");
  const size_t colon = argument.find(':');
  const std::string head(argument.substr(0, colon));
  const size_t equals = head.find('=');
  Selection selection{FindKind(custom, head.substr(equals + 1))};
  if (equals != std::string::npos) {
    selection.type_name = head.substr(0, equals);
    if (const std::string proper = PascalCase(selection.type_name); proper != selection.type_name) {
      throw base::InvalidInput(fmt::format(
          "a type's name has letters and digits, and begins with a capital; did you mean {}?",
          proper));
    }
  }
  if (colon == std::string_view::npos) return selection;
  cache::FieldSet& fields = selection.fields.emplace();
  for (const std::string& text : SplitPaths(argument.substr(colon + 1))) {
    if (text != "apiVersion" && text != "kind") fields.Add(ReadPath(selection.kind, text));
  }
  cache::FieldSet kept = fields;
  kept.Add(cache::IdentityFields());
  selection.kind.schema = schema::Select(selection.kind.schema, kept);
  return selection;
}

}  // namespace

std::vector<Selection> SelectKinds(const std::vector<Kind>& custom,
                                   const std::vector<std::string>& arguments) {
  std::vector<Selection> named;
  for (const std::string& argument : arguments) {
    try {
      named.push_back(ReadArgument(custom, argument));
    } catch (const base::StatusError& error) {
      throw base::InvalidInput(
          fmt::format("--kind {}: {}", argument.substr(0, argument.find(':')), error.what()));
    }
  }
  std::vector<Selection> selections;
  for (const Kind& kind : custom) {
    const auto of_same_crd = [&](const Selection& other) {
      return other.kind.resource.FullName() == kind.resource.FullName();
    };
    if (std::ranges::none_of(named, of_same_crd)) selections.push_back({kind});
  }
  selections.insert(selections.end(), named.begin(), named.end());
  return selections;
}

}  // namespace davit::generate

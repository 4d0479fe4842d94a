#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/generate/selection.h"

namespace davit::generate {

// A struct or an enum to write.
struct Declaration {
  std::string name;
  std::string description;
  schema::SchemaPtr schema;
  const Selection* selection = nullptr;  // For the type of a whole kind.
};

// The types that some selections need, with the same names in every language.
//
// Ownership: borrows the selections.
class Declarations {
 public:
  // Throws base::StatusError.
  explicit Declarations(const std::vector<Selection>& selections);

  // Each comes after those that it uses.
  const std::vector<Declaration>& all() const { return all_; }
  // Of an enum, or of an object that is no standard condition.
  const std::string& NameOf(const schema::SchemaPtr& schema) const {
    return names_.at(schema.get());
  }

 private:
  std::string NameKind(const Selection& selection);
  void AddProperties(const schema::Schema& schema, const std::string& name,
                     const std::string& place);
  // `name` is used unless the schema has one of its own.
  void Add(const schema::SchemaPtr& schema, const std::string& name, const std::string& place);

  std::vector<Declaration> all_;
  std::map<const schema::Schema*, std::string> names_;
  // Begins with the names that generated code needs for something else, and with C's macros.
  std::set<std::string> taken_ = {"Box",  "Clone",     "Debug", "Default", "Deserialize", "EOF",
                                  "NULL", "NamesOf",   "None",  "Option",  "PartialEq",   "Result",
                                  "Self", "Serialize", "Some",  "String",  "Vec"};
};

// The first lines of a generated file, as a comment. `command` has the arguments that wrote it.
std::string Preamble(const std::string& command);

}  // namespace davit::generate

#include "host/generate/declarations.h"

#include <fmt/core.h>

#include "host/base/text.h"
#include "host/generate/names.h"

namespace davit::generate {
namespace {

using schema::Type;

std::string Describe(const Selection& selection) {
  const schema::Kind& kind = selection.kind;
  std::string text = kind.description.empty()
                         ? fmt::format("The kind {} of {}.", kind.kind, kind.resource.ApiVersion())
                         : kind.description;
  if (selection.fields)
    text +=
        "\n\nThis type has only some of the kind's fields, and a watch of it caches only those.";
  return text;
}

}  // namespace

Declarations::Declarations(const std::vector<Selection>& selections) {
  for (const Selection& selection : selections) {
    if (selection.type_name.empty() || taken_.insert(selection.type_name).second) continue;
    throw base::InvalidInput("--kind: the name " + selection.type_name +
                             " is taken; choose another");
  }
  std::vector<Declaration> kinds;
  kinds.reserve(selections.size());
  for (const Selection& selection : selections) {
    kinds.push_back({NameKind(selection), Describe(selection), selection.kind.schema, &selection});
  }
  for (const Declaration& kind : kinds) {
    AddProperties(*kind.schema, kind.name, kind.name);
    all_.push_back(kind);
  }
}

std::string Declarations::NameKind(const Selection& selection) {
  if (!selection.type_name.empty()) return selection.type_name;
  const std::string name = PascalCase(selection.kind.kind);
  return Claim(taken_.contains(name) ? name + PascalCase(selection.kind.resource.version) : name,
               taken_);
}

void Declarations::AddProperties(const schema::Schema& schema, const std::string& name,
                                 const std::string& place) {
  for (const schema::Property& property : schema.properties) {
    Add(property.schema, name + PascalCase(property.name), place + "." + property.name);
  }
}

void Declarations::Add(const schema::SchemaPtr& schema, const std::string& name,
                       const std::string& place) {
  if (schema->element) return Add(schema->element, Singular(name), place + "[*]");
  const bool declared =
      schema->type == Type::kEnum || (schema->type == Type::kObject && !schema->IsCondition());
  if (!declared || names_.contains(schema.get())) return;
  const bool has_own = !schema->name.empty() && !taken_.contains(PascalCase(schema->name));
  const std::string own = names_[schema.get()] =
      Claim(has_own ? PascalCase(schema->name) : name, taken_);
  AddProperties(*schema, own, schema->name.empty() ? place : own);
  all_.push_back({own,
                  schema->name.empty() ? "The type of `" + place + "`."
                                       : "Kubernetes' type " + schema->name + ".",
                  schema});
}

std::string Preamble(const std::string& command) {
  return Comment("//",
                 "Written by `davit generate`. Do not edit it: change the CRD or the command, and "
                 "run that again.") +
         "//\n" + Comment("//", command) + "\n";
}

}  // namespace davit::generate

#include <fmt/format.h>

#include "host/base/text.h"
#include "host/generate/languages.h"
#include "host/generate/names.h"
#include "host/schema/paths.h"

namespace davit::generate {
namespace {

using schema::Type;

// Rust's keywords, and the methods that an accessor must not hide.
bool IsReserved(const std::string& name) {
  constexpr std::string_view kReserved =
      " abstract as async await become box break const continue crate do dyn else enum extern "
      "false final"
      " fn for gen if impl in let loop macro match mod move mut override priv pub ref return self "
      "static"
      " struct super trait true try type typeof unsafe unsized use virtual where while yield"
      " clone default eq into ne serialize ";
  return kReserved.find(" " + name + " ") != std::string_view::npos;
}

class RustWriter {
 public:
  explicit RustWriter(const Declarations& declarations) : declarations_(declarations) {}

  std::string Write(const Declaration& declaration) const {
    if (declaration.schema->type == Type::kEnum) return WriteEnum(declaration);
    return WriteStruct(declaration) +
           (declaration.selection != nullptr ? WriteKind(declaration) : "");
  }

 private:
  std::string TypeOf(const schema::SchemaPtr& schema) const {
    switch (schema->type) {
      case Type::kAny:
        return "davit::Value";
      case Type::kBoolean:
        return "bool";
      case Type::kBytes:
        return "davit::Bytes";
      case Type::kDuration:
        return "davit::Duration";
      case Type::kInteger:
        return "i64";
      case Type::kIntOrString:
        return "davit::IntOrString";
      case Type::kMicroTime:
        return "davit::MicroTime";
      case Type::kNumber:
        return "f64";
      case Type::kQuantity:
        return "davit::Quantity";
      case Type::kString:
        return "String";
      case Type::kTime:
        return "davit::Time";
      case Type::kList:
        return "Vec<" + TypeOf(schema->element) + ">";
      case Type::kMap:
        return "davit::Map<" + TypeOf(schema->element) + ">";
      case Type::kEnum:
      case Type::kObject:
        break;
    }
    return schema->IsCondition() ? "davit::Condition" : declarations_.NameOf(schema);
  }

  static std::string WriteEnum(const Declaration& declaration) {
    std::set<std::string> taken = {"Self", "Unrecognized"};
    std::string variants;
    for (const std::string& value : declaration.schema->values) {
      variants +=
          fmt::format("        {} = {},\n", Claim(PascalCase(value), taken), RustString(value));
    }
    return fmt::format("davit::string_enum! {{\n{}    pub enum {} {{\n{}    }}\n}}\n",
                       Comment("    ///", declaration.description), declaration.name, variants);
  }

  static std::string WriteKind(const Declaration& declaration) {
    const auto& [kind, fields, type_name] = *declaration.selection;
    std::string paths = "None";
    if (fields) {
      paths = "Some(&[\n";
      for (const cache::FieldPath& path : fields->paths())
        paths += fmt::format("        {},\n", RustString(schema::FormatPath(path)));
      paths += "    ])";
    }
    return fmt::format(R"(
impl davit::Kind for {} {{
    const RESOURCE: davit::Resource =
        davit::Resource::{}({}, {}, {}, {});
    const FIELDS: Option<&'static [&'static str]> = {};
}}
)",
                       declaration.name, kind.namespaced ? "namespaced" : "cluster_scoped",
                       RustString(kind.resource.group), RustString(kind.resource.version),
                       RustString(kind.resource.plural), RustString(kind.kind), paths);
  }

  static std::string Attributes(const schema::Property& property, const std::string& name) {
    std::string text = R"(default, skip_serializing_if = "Option::is_none")";
    if (name != property.name) text += ", rename = " + RustString(property.name);
    if (property.nullable) text += R"(, deserialize_with = "davit::nullable")";
    return text;
  }

  std::string WriteStruct(const Declaration& declaration) const {
    std::set<std::string> taken = {"unknown_fields"};
    std::string members;
    std::string accessors;
    for (const schema::Property& property : declaration.schema->properties) {
      const std::string snake = SnakeCase(property.name);
      const std::string name = Claim(IsReserved(snake) ? snake + "_" : snake, taken);
      const std::string type = TypeOf(property.schema);
      members +=
          Comment("    ///", property.description) +
          fmt::format("    #[serde({})]\n    pub {}: Option<{}>,\n", Attributes(property, name),
                      name, property.nullable ? "Option<" + type + ">" : type);
      const bool has_parts = property.schema->type == Type::kObject || property.schema->element;
      if (has_parts && !property.nullable) {
        accessors += fmt::format("    {}, {}: {};\n", name, Claim(snake + "_mut", taken), type);
      }
    }
    std::string text =
        Comment("///", declaration.description) +
        fmt::format(R"(#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(crate = "davit::serde")]
pub struct {} {{
{}    #[serde(flatten)]
    pub unknown_fields: davit::Map<davit::Value>,
}}
)",
                    declaration.name, members);
    if (!accessors.empty())
      text += fmt::format("\ndavit::accessors! {{\n    {}:\n{}}}\n", declaration.name, accessors);
    return text;
  }

  const Declarations& declarations_;
};

}  // namespace

std::string WriteRust(const Declarations& declarations) {
  std::string text = "use davit::serde::{Deserialize, Serialize};\n";
  for (const Declaration& declaration : declarations.all())
    text += "\n" + RustWriter(declarations).Write(declaration);
  return text;
}

}  // namespace davit::generate

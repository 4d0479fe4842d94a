#include <fmt/format.h>

#include "host/base/byte_set.h"
#include "host/base/text.h"
#include "host/generate/languages.h"
#include "host/generate/names.h"
#include "host/schema/paths.h"

namespace davit::generate {
namespace {

using schema::Type;

// C++'s keywords, and the lower-case macros of compilers and of the C library.
bool IsReserved(const std::string& name) {
  constexpr std::string_view kReserved =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
      "char32_t"
      " char8_t class co_await co_return co_yield compl concept const const_cast consteval "
      "constexpr"
      " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
      " extern false float for friend goto if inline int int64_t long mutable namespace new "
      "noexcept not"
      " not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
      "requires"
      " return short signed sizeof static static_assert static_cast struct switch template this"
      " thread_local throw true try typedef typeid typename typeof union unsigned using virtual "
      "void"
      " volatile wchar_t while xor xor_eq errno i386 linux stderr stdin stdout unix ";
  return kReserved.find(" " + name + " ") != std::string_view::npos;
}

class CppWriter {
 public:
  explicit CppWriter(const Declarations& declarations) : declarations_(declarations) {}

  std::string Write(const Declaration& declaration) const {
    return Comment("//", declaration.description) + (declaration.schema->type == Type::kEnum
                                                         ? WriteEnum(declaration)
                                                         : WriteStruct(declaration));
  }

 private:
  std::string TypeOf(const schema::SchemaPtr& schema) const {
    switch (schema->type) {
      case Type::kAny:
        return "davit::Json";
      case Type::kBoolean:
        return "bool";
      case Type::kBytes:
        return "davit::Bytes";
      case Type::kDuration:
        return "davit::Duration";
      case Type::kInteger:
        return "int64_t";
      case Type::kIntOrString:
        return "davit::IntOrString";
      case Type::kMicroTime:
        return "davit::MicroTime";
      case Type::kNumber:
        return "double";
      case Type::kQuantity:
        return "davit::Quantity";
      case Type::kString:
        return "std::string";
      case Type::kTime:
        return "davit::Time";
      case Type::kList:
        return "std::vector<" + TypeOf(schema->element) + ">";
      case Type::kMap:
        return "std::map<std::string, " + TypeOf(schema->element) + ">";
      case Type::kEnum:
      case Type::kObject:
        break;
    }
    return schema->IsCondition() ? "davit::StatusCondition" : declarations_.NameOf(schema);
  }

  static std::string WriteEnum(const Declaration& declaration) {
    std::set<std::string> taken = {"kUnset"};
    std::string enumerators = "  kUnset,\n";
    std::vector<std::string> texts = {CppString("")};
    for (const std::string& value : declaration.schema->values) {
      if (value.empty()) continue;
      enumerators += fmt::format("  {},\n", Claim("k" + PascalCase(value), taken));
      texts.push_back(CppString(value));
    }
    return fmt::format(R"(enum class {0} {{
{1}}};
constexpr std::array<std::string_view, {2}> NamesOf({0}) {{
  return {{{3}}};
}}
)",
                       declaration.name, enumerators, texts.size(), base::Join(texts));
  }

  static std::string WriteConstants(const Selection& selection) {
    const auto& [group, version, plural] = selection.kind.resource;
    std::string text = fmt::format(
        "  static constexpr davit::ConstResource kResource{{\n      {}, {}, {}, {}{}}};\n",
        CppString(group), CppString(version), CppString(plural), CppString(selection.kind.kind),
        selection.kind.namespaced ? "" : ", davit::Scope::kCluster");
    if (selection.fields) {
      text += fmt::format("  static constexpr std::array<const char*, {}> kFields{{\n",
                          selection.fields->paths().size());
      for (const cache::FieldPath& path : selection.fields->paths())
        text += fmt::format("      {},\n", CppString(schema::FormatPath(path)));
      text += "  };\n";
    }
    return text + "\n";
  }

  std::string WriteStruct(const Declaration& declaration) const {
    std::set<std::string> taken = {"unknown_fields"};
    std::string members;
    std::string visits;
    for (const schema::Property& property : declaration.schema->properties) {
      const std::string snake = SnakeCase(property.name);
      const std::string name = Claim(IsReserved(snake) ? snake + "_" : snake, taken);
      members += Comment("  //", property.description) +
                 fmt::format("  davit::Optional<{}> {}{{}};\n", TypeOf(property.schema), name);
      visits += fmt::format("    visit({}, self.{});\n", CppString(property.name), name);
    }
    return fmt::format(
        R"(struct {0} {{
{1}{2}  davit::Json unknown_fields{{}};

  bool operator==(const {0}&) const = default;
  static void VisitFields(auto& self, auto& visit) {{
{3}  }}
}};
)",
        declaration.name,
        declaration.selection != nullptr ? WriteConstants(*declaration.selection) : "", members,
        visits);
  }

  const Declarations& declarations_;
};

void CheckNamespace(const std::string& name_space) {
  static constexpr auto kWordBytes = base::ByteSet::Alphanumeric().With("_");
  for (size_t at = 0, end = 0; end != std::string::npos; at = end + 2) {
    end = name_space.find("::", at);
    const std::string part = name_space.substr(at, end - at);
    if (!part.empty() && part[0] > '9' && kWordBytes.HasAllOf(part) && !IsReserved(part) &&
        part != "davit" && part != "std")
      continue;
    throw base::InvalidInput("--namespace: " + base::Quote(name_space) +
                             " cannot name a C++ namespace");
  }
}

}  // namespace

std::string WriteCpp(const Declarations& declarations, const std::string& name_space) {
  CheckNamespace(name_space);
  std::string text = fmt::format(R"(// clang-format off
#pragma once

#include <davit/types.h>

namespace {} {{

)",
                                 name_space);
  for (const Declaration& declaration : declarations.all())
    text += CppWriter(declarations).Write(declaration) + "\n";
  return text + fmt::format("}}  // namespace {}\n", name_space);
}

}  // namespace davit::generate

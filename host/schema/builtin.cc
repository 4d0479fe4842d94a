#include "host/schema/builtin.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <map>

#include "kubernetes.txt.h"

namespace davit::schema {
namespace {

using Words = std::vector<std::string>;

Words Split(std::string_view text, const char* separators) {
  Words words;
  boost::split(words, text, boost::is_any_of(separators));
  return words;
}

class Table {
 public:
  Table() {
    std::vector<Words> kind_lines;
    std::vector<Words>* fields = nullptr;
    for (const std::string& line : Split(kKubernetesSchema, "\n")) {
      Words words = Split(line, " ");
      if (words[0] == "kind") kind_lines.push_back(words);
      if (words[0] == "type") fields = &fields_[words[1]];
      if (line.starts_with(' ')) fields->emplace_back(words.begin() + 2, words.end());
    }
    for (const Words& words : kind_lines) {
      const size_t slash = words[1].find('/');
      const std::string group = slash == std::string::npos ? "" : words[1].substr(0, slash);
      kinds.push_back({.resource = {group, words[1].substr(slash + 1), words[3]},
                       .kind = words[2],
                       .namespaced = words[4] == "namespaced",
                       .schema = Resolve(words[5], "")});
    }
    object_meta = Resolve("meta/v1.ObjectMeta", "");
  }

  std::vector<Kind> kinds;
  SchemaPtr object_meta;

 private:
  // `values` is "NAME:VALUE,..." for a field that holds an enum.
  SchemaPtr Resolve(const std::string& type, const std::string& values) {
    static const std::map<std::string, Type> kScalars = {
        {"[]byte", Type::kBytes},
        {"api/resource.Quantity", Type::kQuantity},
        {"bool", Type::kBoolean},
        {"float64", Type::kNumber},
        {"int32", Type::kInteger},
        {"int64", Type::kInteger},
        {"meta/v1.Time", Type::kTime},
        {"meta/v1.MicroTime", Type::kMicroTime},
        {"meta/v1.Duration", Type::kDuration},
        {"string", Type::kString},
        {"util/intstr.IntOrString", Type::kIntOrString}};
    if (type == "string" && !values.empty()) return ResolveEnum(values);
    if (const auto scalar = kScalars.find(type); scalar != kScalars.end())
      return Share({scalar->second});
    if (type.starts_with('*')) return Resolve(type.substr(1), values);
    if (const size_t bracket = type.find(']'); bracket != std::string::npos) {
      return Share({.type = type.starts_with("map") ? Type::kMap : Type::kList,
                    .element = Resolve(type.substr(bracket + 1), values)});
    }
    return ResolveStruct(type);
  }

  SchemaPtr ResolveEnum(const std::string& values) {
    const size_t colon = values.find(':');
    SchemaPtr& known = resolved_[values];
    if (!known)
      known = Share({Type::kEnum, values.substr(0, colon), Split(values.substr(colon + 1), ",")});
    return known;
  }

  SchemaPtr ResolveStruct(const std::string& type) {
    // A type is free-form where it holds itself, as JSONSchemaProps does, and if it has no entry.
    const auto [known, is_new] = resolved_.try_emplace(type, Share({}));
    if (!is_new || !fields_.contains(type)) return known->second;
    Schema object{Type::kObject, type.substr(type.rfind('.') + 1)};
    for (const Words& field : fields_.at(type)) {
      constexpr std::string_view kEnum = "enum=";
      const SchemaPtr schema = Resolve(
          field[1], field.back().starts_with(kEnum) ? field.back().substr(kEnum.size()) : "");
      if (field[0] == "-") {
        object.properties.insert(object.properties.end(), schema->properties.begin(),
                                 schema->properties.end());
      } else {
        object.properties.push_back({field[0], schema});
      }
    }
    return known->second = Share(std::move(object));
  }

  std::map<std::string, std::vector<Words>>
      fields_;  // Each has its name, its type and its options.
  std::map<std::string, SchemaPtr> resolved_;
};

const Table& TheTable() {
  static const Table table;
  return table;
}

}  // namespace

std::string_view BuiltinTableText() { return {kKubernetesSchema, sizeof kKubernetesSchema - 1}; }

const std::vector<Kind>& BuiltinKinds() { return TheTable().kinds; }

SchemaPtr ObjectMeta() { return TheTable().object_meta; }

}  // namespace davit::schema

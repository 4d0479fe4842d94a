#include "host/schema/crd.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/base/text.h"
#include "host/schema/builtin.h"

namespace davit::schema {
namespace {

using yaml::YamlNode;

void CheckKeywords(const YamlNode& node) {
  static const std::vector<std::string> kKeywords = {"type",
                                                     "format",
                                                     "description",
                                                     "title",
                                                     "example",
                                                     "externalDocs",
                                                     "default",
                                                     "nullable",
                                                     "enum",
                                                     "properties",
                                                     "required",
                                                     "additionalProperties",
                                                     "minProperties",
                                                     "maxProperties",
                                                     "items",
                                                     "minItems",
                                                     "maxItems",
                                                     "uniqueItems",
                                                     "minimum",
                                                     "maximum",
                                                     "exclusiveMinimum",
                                                     "exclusiveMaximum",
                                                     "multipleOf",
                                                     "minLength",
                                                     "maxLength",
                                                     "pattern",
                                                     "allOf",
                                                     "anyOf",
                                                     "oneOf",
                                                     "not",
                                                     "x-kubernetes-embedded-resource",
                                                     "x-kubernetes-int-or-string",
                                                     "x-kubernetes-list-map-keys",
                                                     "x-kubernetes-list-type",
                                                     "x-kubernetes-map-type",
                                                     "x-kubernetes-preserve-unknown-fields",
                                                     "x-kubernetes-validations"};
  if (node["$ref"].present())
    node["$ref"].Fail("a CRD cannot refer to another schema; write it out, or use a YAML alias");
  node.AllowOnly(kKeywords);
}

// For text that becomes a string in the generated code.
std::string Literal(const YamlNode& node) {
  std::string text = node.String();
  if (text.find('\0') != std::string::npos) node.Fail("may not hold a NUL");
  return text;
}

std::string Required(const YamlNode& node) {
  std::string text = Literal(node);
  if (text.empty()) node.Fail("is required");
  return text;
}

std::string OneOf(const YamlNode& node, const std::vector<std::string>& choices) {
  std::string text = node.String();
  if (std::ranges::count(choices, text) > 0) return text;
  node.Fail(fmt::format("is {}; {}", text.empty() ? "missing" : base::Quote(text),
                        base::Suggest(text, choices)));
}

SchemaPtr Read(const YamlNode& node);

// Neither language's lists and maps have a place for null but in a free-form value.
SchemaPtr ReadElement(const YamlNode& node) {
  const SchemaPtr schema = Read(node);
  return node["nullable"].Bool() ? Share({}) : schema;
}

Schema ReadString(const YamlNode& node) {
  const std::string format = node["format"].String();
  if (format == "date-time" || format == "datetime") return {Type::kTime};
  if (format == "duration") return {Type::kDuration};
  if (format == "byte") return {Type::kBytes};
  Schema schema{Type::kString};
  std::set<std::string> seen;
  for (const YamlNode& value : node["enum"].Elements()) {
    if (!value.present()) continue;
    if (!value.ToJson().starts_with('"'))
      value.Fail("YAML does not read this as a string; put it in quotes");
    if (seen.insert(value.String()).second) schema.values.push_back(Literal(value));
    schema.type = Type::kEnum;
  }
  return schema;
}

std::string DescriptionOf(const YamlNode& node) {
  const std::string own = node["description"].String();
  return own.empty() ? node["items"]["description"].String() : own;
}

Schema ReadObject(const YamlNode& node) {
  const YamlNode additional = node["additionalProperties"];
  const std::vector<yaml::YamlMember> members = node["properties"].Members();
  if (additional.is_mapping()) {
    if (!members.empty()) additional.Fail("cannot stand beside properties; remove one of them");
    return {.type = Type::kMap, .element = ReadElement(additional)};
  }
  if (members.empty()) return {Type::kAny};
  Schema schema{.type = Type::kObject,
                .keeps_unknown = node["x-kubernetes-preserve-unknown-fields"].Bool() ||
                                 node["x-kubernetes-embedded-resource"].Bool()};
  std::set<std::string> required;
  for (const YamlNode& name : node["required"].Elements()) required.insert(name.String());
  for (const auto& [name, key, value] : members) {
    Property property{Literal(key), Read(value), DescriptionOf(value), value["nullable"].Bool()};
    if (required.erase(name) > 0) property.description += "\n\nRequired.";
    if (value["default"].present())
      property.description += "\n\nThe server's default is " + value["default"].ToJson() + ".";
    schema.properties.push_back(std::move(property));
  }
  for (const YamlNode& name : node["required"].Elements()) {
    if (schema.keeps_unknown || !required.contains(name.String())) continue;
    std::vector<std::string> names(members.size());
    std::ranges::transform(members, names.begin(), &yaml::YamlMember::name);
    OneOf(name, names);
  }
  return schema;
}

SchemaPtr Read(const YamlNode& node) {
  CheckKeywords(node);
  if (node["x-kubernetes-int-or-string"].Bool()) {
    // A quantity is told only by the pattern that Kubernetes' tools give it.
    return Share({node["pattern"].String().find("[KMGTPE]i") != std::string::npos
                      ? Type::kQuantity
                      : Type::kIntOrString});
  }
  if (!node["type"].present() && node["x-kubernetes-preserve-unknown-fields"].Bool())
    return Share({});
  const std::string type =
      OneOf(node["type"], {"object", "array", "string", "integer", "number", "boolean"});
  if (type != "object" && node["properties"].present())
    node["properties"].Fail("needs type: object");
  if (type == "object") return Share(ReadObject(node));
  if (type == "string") return Share(ReadString(node));
  if (type == "array") {
    if (!node["items"].present())
      node["items"].Fail("is required in an array; give the schema of its items");
    return Share({.type = Type::kList, .element = ReadElement(node["items"])});
  }
  if (type == "boolean") return Share({Type::kBoolean});
  return Share({type == "integer" ? Type::kInteger : Type::kNumber});
}

SchemaPtr ReadRoot(const YamlNode& node) {
  if (!node.present()) node.Fail("is required; give the schema of this version");
  OneOf(node["type"], {"object"});
  Schema root = *Read(node);
  if (root.type != Type::kObject) root = {.type = Type::kObject, .keeps_unknown = true};
  std::erase_if(root.properties, [](const Property& property) {
    return property.name == "apiVersion" || property.name == "kind" || property.name == "metadata";
  });
  root.properties.insert(root.properties.begin(), {"metadata", ObjectMeta()});
  return Share(std::move(root));
}

void AddKinds(const YamlNode& crd, std::vector<Kind>& kinds) {
  if (OneOf(crd["kind"], {"CustomResourceDefinition", "List"}) == "List") {
    for (const YamlNode& item : crd["items"].Elements()) AddKinds(item, kinds);
    return;
  }
  OneOf(crd["apiVersion"], {"apiextensions.k8s.io/v1"});
  const YamlNode spec = crd["spec"];
  spec.AllowOnly({"group", "names", "scope", "versions", "conversion", "preserveUnknownFields"});
  const auto first = static_cast<std::ptrdiff_t>(kinds.size());
  for (const YamlNode& version : spec["versions"].Elements()) {
    version.AllowOnly({"name", "served", "storage", "deprecated", "deprecationWarning", "schema",
                       "subresources", "additionalPrinterColumns", "selectableFields"});
    if (!version["served"].Bool()) continue;
    version["schema"].AllowOnly({"openAPIV3Schema"});
    const YamlNode root = version["schema"]["openAPIV3Schema"];
    Kind kind{
        {Required(spec["group"]), Required(version["name"]), Required(spec["names"]["plural"])},
        Required(spec["names"]["kind"]),
        OneOf(spec["scope"], {"Namespaced", "Cluster"}) == "Namespaced",
        root["description"].String(),
        ReadRoot(root)};
    kinds.insert(version["storage"].Bool() ? kinds.begin() + first : kinds.end(), std::move(kind));
  }
  if (std::cmp_equal(first, kinds.size()))
    spec["versions"].Fail("needs a version with served: true");
}

}  // namespace

std::vector<Kind> ReadCrdKinds(const YamlNode& documents) {
  std::vector<Kind> kinds;
  for (const YamlNode& document : documents.Elements()) AddKinds(document.AsRoot(), kinds);
  if (kinds.empty()) documents.Fail("the file holds no CustomResourceDefinition");
  return kinds;
}

}  // namespace davit::schema

// Prints the table of Kubernetes' built-in kinds, which host/schema/kubernetes.txt holds and
// explains. Fields come from the Go types in kube-apiserver's file. Kinds and enums come from
// running it.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <stdexcept>

#include "davit/resource.h"
#include "davit/testing/control_plane.h"
#include "go_types.h"

namespace davit::tools {
namespace {

constexpr const char* kHeader =
    R"(# The built-in kinds of Kubernetes {}. Written by ./dev schema; do not edit.
#
# kind API-VERSION KIND PLURAL SCOPE TYPE
# type TYPE
#  PROTOBUF-NUMBER JSON-NAME GO-TYPE [omitempty] [omitzero] [wrapped] [enum=NAME:VALUE,...]
#
# A field named "-" is inlined. "wrapped" marks a list that protobuf wraps in a message. A type with
# no entry, such as meta/v1.Time, has a JSON form of its own.
)";

// The comma-separated parts of one key of a Go tag.
std::vector<std::string> TagParts(const std::string& tag, const std::string& key) {
  std::vector<std::string> parts;
  size_t at = tag.find(key + ":\"");
  if (at == std::string::npos) return parts;
  for (at += key.size() + 1; parts.empty() || tag.at(at) == ',';) {
    const size_t end = tag.find_first_of(",\"", ++at);
    parts.push_back(tag.substr(at, end - at));
    at = end;
  }
  return parts;
}

// "k8s.io/api/core/v1.Pod" is "io.k8s.api.core.v1.Pod".
std::string OpenApiName(std::string go_name) {
  std::ranges::replace(go_name, '/', '.');
  return "io.k8s" + go_name.substr(std::string_view("k8s.io").size());
}

bool HasOwnJsonForm(const std::string& type) {
  static const std::set<std::string> kTypes = {
      "api/resource.Quantity",    "apiextensions/v1.JSON",  "meta/v1.Duration",
      "meta/v1.FieldsV1",         "meta/v1.MicroTime",      "meta/v1.Time",
      "pkg/runtime.RawExtension", "util/intstr.IntOrString"};
  return kTypes.contains(type) || type.starts_with("apiextensions/v1.JSONSchemaPropsOr");
}

class Table {
 public:
  explicit Table(testing::ApiClient& client) : client_(client) {
    for (const auto& [name, type] : types_.structs()) {
      if (name.starts_with("k8s.io/")) by_openapi_name_[OpenApiName(name)] = type;
    }
    for (const auto& [path, entry] : Get("/openapi/v3")["paths"].members()) {
      // Only the paths of a group's version have kinds.
      if (std::ranges::count(path, '/') == (path.starts_with("apis") ? 2 : 1) &&
          path.starts_with("api"))
        AddGroupVersion(path);
    }
  }

  void Print() {
    fmt::print(fmt::runtime(kHeader),
               Get("/version")["major"].AsString() + "." + Get("/version")["minor"].AsString());
    for (const std::string& line : kinds_) fmt::print("{}\n", line);
    for (const auto& [name, fields] : entries_) fmt::print("type {}\n{}", name, fields);
  }

 private:
  Json Get(const std::string& path) { return Json::Parse(client_.Send("GET", path).body); }

  void AddGroupVersion(const std::string& path) {
    const Json discovered = Get("/" + path);
    const std::string& api_version = discovered["groupVersion"].AsString();
    const Key group_version = Key::Parse(api_version);
    schemas_ = Get("/openapi/v3/" + path)["components"]["schemas"];
    for (const Json& resource : discovered["resources"].items()) {
      if (resource["name"].AsString().find('/') != std::string::npos) continue;
      const Json kind = {
          {"group", group_version.ns}, {"version", group_version.name}, {"kind", resource["kind"]}};
      for (const auto& [name, schema] : schemas_.members()) {
        if (!schema["x-kubernetes-group-version-kind"].Contains(kind)) continue;
        kinds_.insert(fmt::format("kind {} {} {} {} {}", api_version, kind["kind"].AsString(),
                                  resource["name"].AsString(),
                                  resource["namespaced"].AsBool() ? "namespaced" : "cluster",
                                  Spell(by_openapi_name_.at(name))));
      }
    }
  }

  // Also adds an entry for each struct that it names.
  std::string Spell(GoType type) {
    switch (types_.KindOf(type)) {
      case GoKind::kBool:
        return "bool";
      case GoKind::kInt32:
        return "int32";
      case GoKind::kInt64:
        return "int64";
      case GoKind::kByte:
        return "byte";
      case GoKind::kFloat64:
        return "float64";
      case GoKind::kString:
        return "string";
      case GoKind::kPointer:
        return "*" + Spell(types_.ElementOf(type));
      case GoKind::kSlice:
        return "[]" + Spell(types_.ElementOf(type));
      case GoKind::kMap:
        return "map[string]" + Spell(types_.ElementOf(type));
      case GoKind::kStruct:
        return AddStruct(type);
    }
    throw std::runtime_error("the type " + types_.NameOf(type) + " is of an unexpected kind");
  }

  std::string AddStruct(GoType type) {
    const std::string full_name = types_.PackageOf(type) + "." + types_.NameOf(type);
    std::string name = full_name.substr(full_name.rfind('/', full_name.rfind('/') - 1) + 1);
    if (HasOwnJsonForm(name) || !entries_.try_emplace(name).second) return name;
    for (const GoField& field : types_.FieldsOf(type)) {
      const std::string line = Describe(field, schemas_[OpenApiName(full_name)]["properties"]);
      entries_[name] += line;
    }
    return name;
  }

  std::string Describe(const GoField& field, const Json& properties) {
    const std::vector<std::string> json = TagParts(field.tag, "json");
    const std::vector<std::string> protobuf = TagParts(field.tag, "protobuf");
    // TypeMeta has no number: protobuf has apiVersion and kind in its envelope.
    if (json.empty() || json[0] == "-" || protobuf.size() < 2) return "";
    std::string line =
        fmt::format(" {} {} {}", protobuf[1], json[0].empty() && field.embedded ? "-" : json[0],
                    Spell(field.type));
    for (const char* option : {"omitempty", "omitzero"}) {
      if (std::ranges::count(json, option) > 0) line += fmt::format(" {}", option);
    }
    GoType inner = field.type;
    for (; std::set{GoKind::kPointer, GoKind::kSlice, GoKind::kMap}.contains(types_.KindOf(inner));
         inner = types_.ElementOf(inner)) {
      if (types_.NameOf(inner) == "ExtraValue" || types_.NameOf(inner) == "Verbs")
        line += " wrapped";
    }
    const Json& property = properties[json[0]];
    std::vector<std::string> values;
    for (const Json& value : (property.Has("items") ? property["items"] : property)["enum"].items())
      values.push_back(value.AsString());
    if (!values.empty())
      line += fmt::format(" enum={}:{}", types_.NameOf(inner), fmt::join(values, ","));
    return line + "\n";
  }

  testing::ApiClient& client_;
  const GoTypes types_{testing::FindProgram("kube-apiserver")};
  std::map<std::string, GoType> by_openapi_name_;
  Json schemas_;  // Of the group version that is being added.
  std::set<std::string> kinds_;
  std::map<std::string, std::string> entries_;
};

}  // namespace
}  // namespace davit::tools

int main() {
  try {
    davit::testing::ControlPlane cluster(
        {.audit = false, .api_server_flags = {"--runtime-config=api/all=true"}});
    davit::tools::Table(cluster.client()).Print();
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "davit-schema-table: {}\n", error.what());
    return 1;
  }
}

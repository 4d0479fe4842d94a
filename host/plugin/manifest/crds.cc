#include "host/plugin/manifest/crds.h"

#include <fmt/core.h>

#include <iterator>

#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/plugin/manifest/manifest_members.h"
#include "host/yaml/yaml.h"

namespace davit::plugin {
namespace {

using json::JsonView;

// The output of `kubectl get` has members that would tie the CRD to one cluster.
std::string WithoutServerState(JsonView crd) {
  json::JsonWriter out;
  out.BeginObject().Key("apiVersion").Value(crd["apiVersion"]).Key("kind").Value(crd["kind"]);
  out.Key("metadata").BeginObject();
  for (const char* member : {"name", "labels"}) {
    if (crd["metadata"][member].exists()) out.Key(member).Value(crd["metadata"][member]);
  }
  if (const JsonView annotations = crd["metadata"]["annotations"]; annotations.is_object()) {
    out.Key("annotations").BeginObject();
    for (const auto& [name, value] : annotations.Members()) {
      if (!name.IsString("kubectl.kubernetes.io/last-applied-configuration"))
        out.Key(name.String()).Value(value);
    }
    out.EndObject();
  }
  return out.EndObject().Key("spec").Value(crd["spec"]).EndObject().Take();
}

void Add(JsonView object, const std::string& place, std::vector<Crd>& crds) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw base::InvalidInput(fmt::format("{}: {}", place, problem));
  };
  if (object["kind"].IsString("List")) {
    for (const JsonView item : object["items"].Elements()) Add(item, place, crds);
    return;
  }
  require(object["kind"].IsString("CustomResourceDefinition"),
          "kind must be CustomResourceDefinition");
  require(object["apiVersion"].IsString("apiextensions.k8s.io/v1"),
          "apiVersion must be apiextensions.k8s.io/v1");
  const JsonView spec = object["spec"];
  const std::string group = spec["group"].String();
  const std::string plural = spec["names"]["plural"].String();
  require(!group.empty(), "spec.group is required");
  require(!plural.empty(), "spec.names.plural is required");
  require(!spec["names"]["kind"].String().empty(), "spec.names.kind is required");
  require(spec["scope"].IsString("Namespaced") || spec["scope"].IsString("Cluster"),
          "spec.scope must be Namespaced or Cluster");
  require(!spec["versions"].Elements().empty(), "spec.versions must list a version");
  const std::string name = plural + "." + group;
  require(object["metadata"]["name"].IsString(name), "metadata.name must be " + base::Quote(name));
  crds.push_back({name, WithoutServerState(object)});
}

}  // namespace

std::vector<Crd> ParseCrds(std::string_view text, const std::string& source) {
  std::vector<Crd> crds;
  const auto documents = yaml::YamlNode::Parse(text, source, yaml::YamlDialect::kDocuments);
  for (const yaml::YamlNode& document : documents.Elements()) {
    Add(JsonView::Trusted(document.ToJson()), "the document at " + document.Place(), crds);
  }
  if (crds.empty()) throw base::InvalidInput(source + " holds no CustomResourceDefinition");
  return crds;
}

std::vector<Crd> ReadCrds(const Payload& manifest) {
  std::vector<Crd> crds;
  size_t position = 0;
  for (const JsonView entry : manifest.Typed("crds", json::JsonType::kArray).Elements()) {
    const std::string place = fmt::format("crds[{}]", position++);
    if (entry.is_string()) {
      std::ranges::move(ParseCrds(entry.String(), place), std::back_inserter(crds));
    } else {
      Add(entry, place, crds);
    }
  }
  RequireUniqueNames(manifest, "crds", crds);
  return crds;
}

}  // namespace davit::plugin

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/json.h"
#include "davit/testing/http.h"

namespace davit::testing {

// Names an object, or without a name a collection: {"v1", "ConfigMap", "default", "settings"},
// {"v1", "Node", "", "node-a"}, {"apps/v1", "DaemonSet"}. An object converts to its own name.
struct Ref {
  Ref(std::string version, std::string type, std::string space = {}, std::string object_name = {})
      : api_version(std::move(version)),
        kind(std::move(type)),
        name_space(std::move(space)),
        name(std::move(object_name)) {}
  Ref(const Json& object)
      : Ref(object["apiVersion"].AsString(), object["kind"].AsString(),
            object["metadata"]["namespace"].AsString(), object["metadata"]["name"].AsString()) {}

  // An object of this name, with `content` merged into it.
  Json With(const Json& content = Json::Object()) const;

  std::string api_version;
  std::string kind;
  std::string name_space;
  std::string name;
};

// A test's own access to the API server, for any kind that it serves. Thread-safe.
//
// A refusal throws the davit::Error that a plugin would get: NotFound, Conflict, Forbidden and so
// on, or Unavailable when there is no answer. Writes return the server's reply.
class ApiClient {
 public:
  explicit ApiClient(const std::string& kubeconfig);
  ApiClient(const ApiClient&) = delete;
  ApiClient& operator=(const ApiClient&) = delete;
  ~ApiClient();

  Json Get(const Ref& object);
  std::optional<Json> Find(const Ref& object);
  // Each item has apiVersion and kind.
  std::vector<Json> List(const Ref& collection, const std::string& label_selector = {},
                         const std::string& field_selector = {});

  Json Create(const Json& object);
  Json Update(const Json& object);
  // A merge patch, or a JSON patch if `patch` is an array.
  Json Patch(const Ref& object, const Json& patch, const std::string& subresource = {});
  // Server-side apply, with force.
  Json Apply(const Json& object, const std::string& manager = "test");
  // With no grace period, since no kubelet would finish a Pod's. False if it was not there.
  bool Delete(const Ref& object);
  void DeleteAll(const Ref& collection, const std::string& label_selector = {});

  // Applies a CustomResourceDefinition, and waits until its kind is served.
  void InstallCrd(const Json& definition);
  // The same for each one in a text, such as a file's or the output of `davit crds`.
  void InstallCrds(const std::string& yaml);

  // Any other call. It throws nothing.
  HttpReply Send(const std::string& method, const std::string& target, const std::string& body = {},
                 const std::string& content_type = "application/json");
  std::string PathOf(const Ref& ref);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Each CustomResourceDefinition in a text. Throws Invalid if it holds anything else.
std::vector<Json> ParseCrds(const std::string& yaml);

// The definition of a namespaced kind at version v1, with any content and a status subresource.
Json SchemalessCrd(const std::string& group, const std::string& kind, const std::string& plural);

}  // namespace davit::testing

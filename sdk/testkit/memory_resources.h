#pragma once

#include <map>
#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/resource.h"

namespace davit::testing {

// A resource's name as kubectl writes it: "pods" or "daemonsets.apps".
std::string FullName(const std::string& group, const std::string& plural);

// The resources that the fake API server tells discovery of, and the schemas of its CRDs. It begins
// with those that davit/resource.h names.
//
// Threading: not synchronized.
class MemoryResources {
 public:
  MemoryResources();

  // Does nothing if it is known.
  void Add(const Resource& resource);
  void InstallCrd(const Json& definition);

  // The discovery document of a group's version or, if that is empty, of the group.
  Json Discover(const std::string& group, const std::string& version) const;

  // In these, `resource` is a FullName, and `object` gives the version.

  // Whether it has a CRD with the status subresource.
  bool SeparatesStatus(const std::string& resource, const Json& object) const;
  std::vector<std::string> UnknownFields(const std::string& resource, Json object) const;
  // Prunes and defaults a custom resource. Throws Invalid if its schema refuses it.
  void Admit(const std::string& resource, Json& object) const;

 private:
  // The entry of the CRD's spec.versions, or null.
  Json VersionOf(const std::string& resource, const Json& object) const;

  std::vector<Resource> resources_;
  std::map<std::string, Json> crd_versions_;
};

}  // namespace davit::testing

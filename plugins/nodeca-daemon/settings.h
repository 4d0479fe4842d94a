#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "davit/settings.h"

namespace nodeca {

inline constexpr const char* kOperatorGroup = "imageregistry.operator.openshift.io";

struct StatusResource {
  std::string group = kOperatorGroup;
  std::string version = "v1";
  std::string resource = "configs";
  std::string ns;
  std::string name = "cluster";

  void Declare(davit::Schema& schema) {
    schema.Add("group", group, "Its API group.");
    schema.Add("version", version, "Its API version.").MinLength(1);
    schema.Add("resource", resource, "Its plural name.").MinLength(1);
    schema.Add("namespace", ns, "Its namespace, unless it is cluster-scoped.");
    schema.Add("name", name, "The object's name.").MinLength(1);
  }
};

struct Settings {
  std::string image;
  std::string ns = "openshift-image-registry";
  int64_t run_as_user = 1001;
  davit::Duration degraded_after{};
  StatusResource status_resource;

  void Declare(davit::Schema& schema) {
    schema.Add("image", image,
               "Any image with a POSIX shell. Else OPERATOR_IMAGE, else IMAGE; one is required.");
    schema.Add("namespace", ns, "Where the DaemonSet runs.");
    schema.Add("runAsUser", run_as_user, "The user that writes the Nodes' folder, in group 0.")
        .Minimum(0)
        .Maximum(std::numeric_limits<int32_t>::max());
    schema.Add("degradedAfter", degraded_after,
               "How long an error must last before Degraded turns True.");
    schema.Add("statusResource", status_resource,
               "The object that carries the conditions. It needs a status subresource.");
  }
};

}  // namespace nodeca

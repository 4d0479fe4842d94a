#pragma once

#include <string>

#include "davit/settings.h"

namespace vip_release {

struct Settings {
  std::string endpoint;
  std::string region;
  std::string project_id;
  std::string credentials_dir;
  std::string metadata_endpoint;
  bool finalizer = true;
  bool manage_claims = false;

  void Declare(davit::Schema& schema) {
    schema.Add("endpoint", endpoint, "The base URL of UCloud's API. Else UCLOUD_API_ENDPOINT.");
    schema.Add("region", region, "Such as cn-bj2. Else UCLOUD_REGION_ID.");
    schema.Add("projectId", project_id, "Such as org-xxxx. Else UCLOUD_PROJECT_ID.");
    schema.Add("credentialsDir", credentials_dir,
               "A folder with the files publicKey and privateKey. Else UCLOUD_API_PUBKEY and "
               "UCLOUD_API_PRIKEY.");
    schema.Add("metadataEndpoint", metadata_endpoint,
               "The base URL of the instance metadata, to sign with the instance's role.");
    schema.Add("finalizer", finalizer,
               "Keep a finalizer on claims, so that a release survives a restart. False takes it "
               "off again.");
    schema.Add("manageClaims", manage_claims,
               "Also detach and collect claims, in place of UCloud's vip-controller.");
  }
};

}  // namespace vip_release

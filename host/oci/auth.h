// Logging in to a registry. No message here repeats a credential.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "host/base/result.h"

namespace davit::oci {

// The Authorization header for `host`, from a file in the format of .dockerconfigjson. Empty if the
// file has nothing for that host.
base::Result<std::string> FindLogin(const std::string& auth_file, const std::string& host);

// A WWW-Authenticate header.
struct Challenge {
  static Challenge Parse(std::string_view header);

  std::string scheme;                             // In lower case.
  std::map<std::string, std::string> parameters;  // By their names in lower case.
};

}  // namespace davit::oci

#pragma once

#include <string>
#include <string_view>

#include "host/base/result.h"

namespace davit::oci {

// HOST/REPOSITORY@sha256:DIGEST
struct Reference {
  // A tag before the digest is accepted, and ignored. A tag alone is refused.
  static base::Result<Reference> Parse(std::string_view text);
  std::string ToString() const { return host + "/" + repository + "@sha256:" + sha256; }

  std::string host;  // With its port, if it has one.
  std::string repository;
  std::string sha256;

  bool operator==(const Reference&) const = default;
};

// Whether `text` is HOST or HOST:PORT.
bool IsRegistryHost(std::string_view text);
// Whether `text` is 64 hexadecimal digits in lower case.
bool IsSha256(std::string_view text);

}  // namespace davit::oci

#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "host/net/url.h"
#include "host/net/web_client.h"
#include "host/oci/auth.h"
#include "host/oci/reference.h"

namespace davit::oci {

// The config's `registries` and `registryAuthFile`.
struct Registries {
  struct Entry {
    std::string host;
    std::string ca_file;  // Absolute, or empty.
    bool plain_http = false;

    bool operator==(const Entry&) const = default;
  };

  std::vector<Entry> entries;
  std::string auth_file;  // Absolute, or empty.

  bool operator==(const Registries&) const = default;
};

// Reads from one repository of a registry, logging in when that asks for it. What fails throws
// base::StatusError.
//
// Threading: not synchronized.
class Repository {
 public:
  Repository(Registries registries, Reference reference, std::stop_token cancel);

  // Each checks the content against the digest.
  std::string Manifest(const std::string& sha256);
  std::string Blob(const std::string& sha256, size_t size);

 private:
  std::string Fetch(const std::string& what, const std::string& sha256, size_t max_bytes);
  net::Response GetFollowingRedirects(std::string url, size_t max_bytes);
  net::Response Get(const net::Url& url, const std::string& authorization, size_t max_bytes);
  // Returns the Authorization header that answers it.
  std::string LogIn(const Challenge& challenge);
  std::string LoginAdvice() const;
  // For a URL that the registry sends the host to.
  net::Url ParseForeign(const std::string& url) const;
  Registries::Entry EntryFor(const std::string& host) const;

  const Registries registries_;
  const Reference reference_;
  const std::stop_token cancel_;
  const net::Url registry_;
  const std::unique_ptr<net::WebClient> web_ = net::NewWebClient();
  std::string authorization_;
  bool logged_in_ = false;
};

}  // namespace davit::oci

#include "host/oci/reference.h"

#include <fmt/core.h>

#include "davit/text.h"
#include "host/base/text.h"
#include "host/net/url.h"

namespace davit::oci {
namespace {

bool HasOnly(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// Looser than the registries' rule, but it leaves nothing that could change a URL's meaning.
bool IsRepository(std::string_view text) {
  return HasOnly(text, "abcdefghijklmnopqrstuvwxyz0123456789._-/") && text.front() != '.' &&
         text.front() != '/' && text.back() != '/' && text.find("/.") == std::string_view::npos &&
         text.find("//") == std::string_view::npos;
}

}  // namespace

bool IsRegistryHost(std::string_view text) {
  const auto place = net::HostPort::Parse(text);
  return place && place->port != 0 &&
         (IsDnsSubdomain(place->host) || net::ParseIpAddress(place->host));
}

bool IsSha256(std::string_view text) {
  return text.size() == 64 && HasOnly(text, "0123456789abcdef");
}

base::Result<Reference> Reference::Parse(std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    return base::Invalid(fmt::format("{}: expected HOST/REPOSITORY@sha256:DIGEST", cause));
  };
  if (text.find("://") != std::string_view::npos) return refuse("it has a scheme");
  const std::string_view name = text.substr(0, text.find('@'));
  const std::string host = base::AsciiLower(name.substr(0, name.find('/')));
  // As for other clients, a first part such as "acme" belongs to the repository.
  if (host.size() == name.size() || !IsRegistryHost(host) ||
      (host != "localhost" && host.find_first_of(".:") == std::string::npos)) {
    return refuse("it names no registry");
  }
  const std::string_view path = name.substr(host.size() + 1);
  const std::string_view repository = path.substr(0, path.find(':'));
  if (!IsRepository(repository)) {
    return refuse(
        R"(its repository may have only lower-case letters, digits, ".", "_", "-" and "/")");
  }
  if (name.size() == text.size()) {
    return base::Invalid(
        fmt::format("it needs a digest, because a tag can be moved; append \"@\" and the output of "
                    "`oras resolve {}{}`",
                    base::Printable(name), path == repository ? ":TAG" : ""));
  }
  constexpr std::string_view kAlgorithm = "@sha256:";
  const std::string_view digest = text.substr(name.size());
  if (!digest.starts_with(kAlgorithm) || !IsSha256(digest.substr(kAlgorithm.size()))) {
    return refuse("its digest is not 64 hexadecimal digits in lower case");
  }
  return Reference{host, std::string(repository), std::string(digest.substr(kAlgorithm.size()))};
}

}  // namespace davit::oci

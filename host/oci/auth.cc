#include "host/oci/auth.h"

#include <iomanip>
#include <sstream>

#include "davit/text.h"
#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/json/json_view.h"
#include "host/net/url.h"
#include "host/os/files.h"

namespace davit::oci {
namespace {

// Tools also write a key as a URL.
std::string HostOfKey(std::string_view key) {
  if (const size_t scheme = key.find("://"); scheme != std::string_view::npos) {
    key.remove_prefix(scheme + 3);
  }
  return base::AsciiLower(key.substr(0, key.find('/')));
}

}  // namespace

base::Result<std::string> FindLogin(const std::string& auth_file, const std::string& host) {
  const auto refuse = [&](const std::string& cause) {
    return base::Invalid("registryAuthFile: " + auth_file + ": " + cause);
  };
  const auto bytes = os::ReadFile(auth_file, size_t{1} << 20U);
  if (!bytes) return refuse(bytes.error().message);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view text = *bytes;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const auto file = json::JsonView::Parse(text);
  if (!file) return refuse("it is not JSON in UTF-8: " + file.error().message);
  if (!(*file)["auths"].is_object()) return refuse("it has no object \"auths\"");
  for (const auto& [key, entry] : (*file)["auths"].Members()) {
    if (HostOfKey(key.String()) != host) continue;
    if (const std::string user = entry["username"].String(); !user.empty()) {
      return net::BasicAuthorization(user, entry["password"].String());
    }
    const std::string login = base::Base64Decode(entry["auth"].String()).value_or("");
    if (login.find(':') == std::string::npos) {
      return refuse("the entry for " + host +
                    " needs \"username\" and \"password\", or \"auth\" as base64 of USER:PASSWORD; "
                    "credential helpers are not run");
    }
    return "Basic " + Base64Encode(login);
  }
  return std::string();
}

Challenge Challenge::Parse(std::string_view header) {
  std::istringstream rest{std::string(header)};
  Challenge challenge;
  rest >> challenge.scheme;
  challenge.scheme = base::AsciiLower(challenge.scheme);
  for (std::string name; std::getline(rest >> std::ws, name, '=');) {
    std::string& value = challenge.parameters[base::AsciiLower(name)];
    if (rest.peek() == '"') {
      rest >> std::quoted(value);
      rest.ignore(std::ssize(header), ',');
    } else {
      std::getline(rest, value, ',');
    }
  }
  return challenge;
}

}  // namespace davit::oci

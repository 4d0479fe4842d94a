#include "host/net/http.h"

#include <strings.h>

namespace davit::net {

bool IsSameHeader(std::string_view name, std::string_view other) {
  return name.size() == other.size() && strncasecmp(name.data(), other.data(), name.size()) == 0;
}

std::optional<std::string_view> FindHeader(const Headers& headers, std::string_view name) {
  for (const Header& header : headers) {
    if (IsSameHeader(header.name, name)) return header.value;
  }
  return std::nullopt;
}

}  // namespace davit::net

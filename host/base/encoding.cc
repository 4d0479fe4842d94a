#include "host/base/encoding.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

#include "davit/text.h"

namespace davit::base {

std::optional<std::string> Base64Decode(std::string_view text) {
  std::string compact(text);
  std::erase_if(compact, [](unsigned char c) { return std::isspace(c) != 0; });
  return davit::Base64Decode(compact);
}

std::string Sha256Hex(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace davit::base

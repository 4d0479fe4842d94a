// UCloud's wire format: signed form bodies, and replies.
#pragma once

#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "davit/error.h"
#include "davit/json.h"

namespace vip_release {

struct Keys {
  std::string public_key;
  std::string private_key;
  std::string security_token;  // Only an instance role has one.

  bool complete() const { return !public_key.empty() && !private_key.empty(); }
};

// Ordered bytewise, as the signature needs.
using Parameters = std::map<std::string, std::string>;

inline void AppendHex(std::string& text, unsigned char byte, std::string_view digits) {
  text += digits[byte / 16];
  text += digits[byte % 16];
}

inline std::string FormEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
        std::string_view("-._~").find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      AppendHex(encoded += '%', c, "0123456789ABCDEF");
    }
  }
  return encoded;
}

inline std::string Sha1Hex(std::string_view text) {
  std::array<unsigned char, 20> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha1(), nullptr) != 1) {
    throw davit::Error("OpenSSL offers no SHA-1, which UCloud's signature needs");
  }
  std::string hex;
  for (const unsigned char byte : digest) AppendHex(hex, byte, "0123456789abcdef");
  return hex;
}

// The body of a call. Empty values are neither sent nor signed.
inline std::string SignedForm(Parameters parameters, const Keys& keys) {
  parameters["PublicKey"] = keys.public_key;
  parameters["SecurityToken"] = keys.security_token;
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  std::string hashed;
  for (const auto& [name, value] : parameters) hashed.append(name).append(value);
  parameters["Signature"] = Sha1Hex(hashed + keys.private_key);

  std::string form;
  for (const auto& [name, value] : parameters) {
    form.append(form.empty() ? "" : "&").append(name).append("=").append(FormEncode(value));
  }
  return form;
}

// Removes the keys from the cloud's text, which may echo the request.
inline std::string Redact(std::string text, const Keys& keys) {
  constexpr std::string_view kMask = "[redacted]";
  std::array secrets = {keys.public_key,     FormEncode(keys.public_key),
                        keys.private_key,    FormEncode(keys.private_key),
                        keys.security_token, FormEncode(keys.security_token)};
  // Longest first, since one secret may contain another.
  std::sort(secrets.begin(), secrets.end(),
            [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (size_t at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + kMask.size())) {
      text.replace(at, secret.size(), kMask);
    }
  }
  return text;
}

// Ignores case, as UCloud's own client does, since the API's spelling is not guaranteed.
inline davit::Json MemberOf(const davit::Json& object, const char* name) {
  for (const auto& [key, value] : object.members()) {
    if (strcasecmp(key.c_str(), name) == 0) return value;
  }
  return nullptr;
}

// A whole number, quoted or not.
inline std::optional<int64_t> NumberIn(const davit::Json& value) {
  if (value.IsInt()) return value.AsInt();
  const std::string& text = value.AsString();
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

struct Reply {
  int64_t code = 0;
  davit::Json body;

  std::string Describe(const Keys& keys) const {
    constexpr size_t kMaxMessage = 300;
    return "RetCode " + std::to_string(code) + ": " +
           Redact(MemberOf(body, "Message").AsString(), keys).substr(0, kMaxMessage);
  }
};

// Throws unless the body is a UCloud API reply. The error never quotes the body.
inline Reply ParseReply(int http_status, std::string_view text) {
  if (http_status < 200 || http_status > 299) {
    throw davit::Error("HTTP status " + std::to_string(http_status));
  }
  davit::Json body = davit::Json::TryParse(text).value_or(nullptr);
  const std::optional<int64_t> code = NumberIn(MemberOf(body, "RetCode"));
  if (!code) throw davit::Error("the reply is not JSON with a RetCode");
  return {*code, std::move(body)};
}

}  // namespace vip_release

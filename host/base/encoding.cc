#include "host/base/encoding.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <cctype>
#include <ctime>

#include "host/base/byte_set.h"

namespace davit::base {
namespace {

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* WritableBytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string FormatSeconds(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &utc)};
}

}  // namespace

std::string Base64Encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(WritableBytes(text), Bytes(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> Base64Decode(std::string_view text) {
  std::string compact(text);
  std::erase_if(compact, [](unsigned char c) { return std::isspace(c) != 0; });
  const size_t padding = compact.size() - (compact.find_last_not_of('=') + 1);
  if (compact.size() % 4 != 0 || padding > 2 || compact.find('=') < compact.size() - padding) {
    return std::nullopt;
  }
  std::string bytes(compact.size() / 4 * 3, '\0');
  const int size =
      EVP_DecodeBlock(WritableBytes(bytes), Bytes(compact), static_cast<int>(compact.size()));
  if (size != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

void AppendPercentEncoded(std::string& out, std::string_view text) {
  static constexpr ByteSet kUnreserved = ByteSet::Alphanumeric().With("-._~");
  while (true) {
    const size_t plain = kUnreserved.Span(text);
    out.append(text.data(), plain);
    if (plain == text.size()) return;
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    const auto byte = static_cast<unsigned char>(text[plain]);
    out += {'%', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    text.remove_prefix(plain + 1);
  }
}

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  AppendPercentEncoded(encoded, text);
  return encoded;
}

std::string Sha256Hex(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

std::string FormatTime(std::chrono::system_clock::time_point time) {
  return FormatSeconds(time) + "Z";
}

std::string FormatMicroTime(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{}.{:06}Z", FormatSeconds(whole),
                     std::chrono::floor<std::chrono::microseconds>(time - whole).count());
}

}  // namespace davit::base

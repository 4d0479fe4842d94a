// Reads single values for the rest of this folder. The functions throw protozero::exception or
// base::StatusError for bytes that they cannot read.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>

#include "host/base/result.h"
#include "host/protobuf/table.h"

namespace davit::protobuf {

// A buffer that has grown past this is freed after use.
inline constexpr size_t kKeptBufferBytes = size_t{64} << 10U;

[[noreturn]] inline void Fail(const std::string& message) { throw base::InvalidInput(message); }
// Of one object's JSON so far.
void CheckSize(const std::string& json);

inline protozero::pbf_reader ReaderOf(std::string_view bytes) {
  return {bytes.data(), bytes.size()};
}

// Of the field that `reader` is at.
std::string_view TakeBytes(protozero::pbf_reader& reader);
std::int64_t TakeInteger(protozero::pbf_reader& reader);

// The field of that number in a message.
std::optional<std::string_view> BytesAt(std::string_view message, std::uint32_t number);
std::int64_t IntegerAt(std::string_view message, std::uint32_t number);

// Escapes as Go does, since a plugin may compare a cached object's text with a reply's.
void AppendString(std::string& out, std::string_view text);
// For the types that hold no message of the table.
void AppendScalar(std::string& out, Type type, protozero::pbf_reader& reader);

}  // namespace davit::protobuf

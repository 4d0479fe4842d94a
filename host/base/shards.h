// How a plugin's keys are divided among its shards.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace davit::base {

inline constexpr size_t kMaxShards = 64;

using ShardBits = std::bitset<kMaxShards>;

// 64-bit FNV-1a, folded because its low bits mix poorly. Replicas of different versions must agree
// on it, so it can never change.
inline size_t ShardOf(std::string_view key, size_t count) {
  if (count <= 1) return 0;
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : key) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return (hash ^ (hash >> 32U)) % count;
}

// Some of `count` shards. The default holds every key.
struct ShardSet {
  size_t count = 1;
  ShardBits members = 1;

  bool Contains(std::string_view key) const { return members[ShardOf(key, count)]; }
  bool operator==(const ShardSet&) const = default;
};

}  // namespace davit::base

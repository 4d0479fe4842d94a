#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>

#include "host/election/lease.h"

namespace davit::shards {

// A number of shards for each plugin that has them.
using Layout = std::map<std::string, size_t>;

// In the published layout: the plugin's old shards are being released, and none may be taken.
inline constexpr size_t kChanging = 0;

// "a=4,b=1". A number that cannot be read counts as kChanging.
Layout ParseLayout(std::string_view text);
std::string FormatLayout(const Layout& layout);
// The one that the leader has published on the main Lease.
Layout LayoutIn(const election::Annotations& annotations);
// 0 if the plugin is not in it.
size_t CountOf(const Layout& layout, const std::string& plugin);

struct ShardId {
  std::string plugin;
  size_t index = 0;

  auto operator<=>(const ShardId&) const = default;
};

}  // namespace davit::shards

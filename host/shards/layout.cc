#include "host/shards/layout.h"

#include <algorithm>
#include <ranges>

#include "davit/text.h"
#include "host/base/shards.h"
#include "host/base/text.h"
#include "host/election/reservation.h"

namespace davit::shards {

Layout ParseLayout(std::string_view text) {
  Layout layout;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view item(part.begin(), part.end());
    const std::string_view plugin = item.substr(0, item.find('='));
    if (plugin.empty() || !IsLabelValue(plugin)) continue;
    const size_t count =
        base::ParseNumber<size_t>(item.substr(std::min(plugin.size() + 1, item.size())))
            .value_or(kChanging);
    layout.emplace(plugin, count <= base::kMaxShards ? count : kChanging);
  }
  return layout;
}

std::string FormatLayout(const Layout& layout) {
  std::vector<std::string> items;
  for (const auto& [plugin, count] : layout) items.push_back(plugin + "=" + std::to_string(count));
  return base::Join(items, ",");
}

Layout LayoutIn(const election::Annotations& annotations) {
  const auto found = annotations.find(election::kLayoutAnnotation);
  return found != annotations.end() ? ParseLayout(found->second) : Layout();
}

size_t CountOf(const Layout& layout, const std::string& plugin) {
  const auto found = layout.find(plugin);
  return found != layout.end() ? found->second : 0;
}

}  // namespace davit::shards

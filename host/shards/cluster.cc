#include "host/shards/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "host/base/encoding.h"
#include "host/base/text.h"

namespace davit::shards {
namespace {

// A valid name that shows `main` and `part`. Its hash keeps apart those that look alike in it.
std::string NameOf(const std::string& main, const std::string& part) {
  constexpr size_t kShownBytes = 63;
  std::string shown =
      base::AsciiLower(main.substr(0, kShownBytes) + "-" + part.substr(0, kShownBytes));
  std::ranges::replace_if(shown, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return shown + "-" + base::Sha256Hex(main + "/" + part).substr(0, 10);
}

}  // namespace

std::string Cluster::ShardLeaseName(const ShardId& shard) const {
  return fmt::format("{}-shard-{}", NameOf(settings.name, shard.plugin), shard.index);
}

std::string Cluster::ReplicaLeaseName() const {
  return NameOf(settings.name, identity) + "-replica";
}

election::Labels Cluster::LabelsOf(const std::string& plugin) const {
  election::Labels labels = {{kOwnerLabel, election::LabelValueOf(settings.name)}};
  if (!plugin.empty()) labels[kPluginLabel] = plugin;
  return labels;
}

std::string Cluster::SelectorOf(const std::string& plugin) const {
  std::vector<std::string> terms;
  for (const auto& [key, value] : LabelsOf(plugin))
    terms.push_back(fmt::format("{}={}", key, value));
  return base::Join(terms, ",");
}

}  // namespace davit::shards

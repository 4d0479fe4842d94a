#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/shards/layout.h"

namespace davit::shards {

struct Candidate {
  std::string identity;
  Layout runnable;  // The plugins that it can run, each with the most shards that it may have.

  bool operator==(const Candidate&) const = default;
};

// For each plugin, an identity for each of its shards. It is empty for a shard that nobody has.
using Holders = std::map<std::string, std::vector<std::string>>;

// Who should hold each shard. Shares differ by at most one where the candidates' plugins allow it.
//
// Each replica computes this by itself, so `candidates` must be in the same order on all. The
// shares stay the same while the moves are being made, in whatever order.
Holders Balance(const std::vector<Candidate>& candidates, const Holders& current);

}  // namespace davit::shards

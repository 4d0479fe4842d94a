#include "host/shards/balance.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

namespace davit::shards {
namespace {

// One plugin's shards. The counts are by replica.
struct Plugin {
  std::vector<size_t> able;                    // The replicas that can run it.
  std::vector<std::optional<size_t>> holders;  // By shard. Only those that are able count.
  std::vector<int> held;
  std::vector<int> wanted;
};

// The last of a chain of moves, in which each replica passes one shard on to the next.
struct Link {
  int releases = 0;  // Passing on a shard that it does not hold yet takes none.
  int length = 0;
  int skew = 0;  // How many more of that plugin the receiver has than the giver.
  size_t giver = 0;
  Plugin* plugin = nullptr;

  auto rank() const { return std::tuple(releases, length, skew); }
};

using Chains = std::vector<std::optional<Link>>;  // By the replica at the end.

class Balancer {
 public:
  Balancer(const std::vector<Candidate>& candidates, const Holders& current)
      : candidates_(candidates), loads_(candidates.size()) {
    for (const auto& [name, holders] : current) plugins_.emplace(name, Count(name, holders));
  }

  // Each goes to the replica with the fewest. Plugins that few can run choose first.
  void PlaceUnheld() {
    std::vector<Plugin*> order;
    for (auto& [name, plugin] : plugins_) {
      if (!plugin.able.empty()) order.push_back(&plugin);
    }
    std::ranges::stable_sort(order, {}, [](const Plugin* plugin) { return plugin->able.size(); });
    for (Plugin* const plugin : order) {
      for (const std::optional<size_t>& holder : plugin->holders) {
        if (holder) continue;
        Add(*plugin, std::ranges::min(plugin->able, {}, [&](size_t i) { return loads_[i]; }), 1);
      }
    }
  }

  // The replica with the most gives first. One that cannot give is left as it is.
  void Level() {
    std::vector<size_t> givers(loads_.size());
    std::iota(givers.begin(), givers.end(), 0);
    while (!givers.empty()) {
      const auto most = std::ranges::max_element(givers, {}, [&](size_t i) { return loads_[i]; });
      if (loads_[*most] < std::ranges::min(loads_) + 2) return;
      if (!GiveOne(*most)) givers.erase(most);
    }
  }

  Holders Result() {
    Holders result;
    for (auto& [name, plugin] : plugins_) {
      std::vector<std::string>& holders = result[name];
      for (std::optional<size_t>& holder : plugin.holders) {
        if (holder && plugin.wanted[*holder]-- <= 0) holder.reset();
      }
      for (std::optional<size_t> holder : plugin.holders) {
        const auto lacks = [&](size_t i) { return plugin.wanted[i] > 0; };
        if (const auto next = std::ranges::find_if(plugin.able, lacks);
            !holder && next != plugin.able.end()) {
          holder = *next;
          --plugin.wanted[*next];
        }
        holders.push_back(holder ? candidates_[*holder].identity : "");
      }
    }
    return result;
  }

 private:
  Plugin Count(const std::string& name, const std::vector<std::string>& holders) {
    Plugin plugin{.holders = std::vector<std::optional<size_t>>(holders.size()),
                  .wanted = std::vector<int>(loads_.size())};
    for (size_t replica = 0; replica < candidates_.size(); ++replica) {
      if (CountOf(candidates_[replica].runnable, name) < holders.size()) continue;
      plugin.able.push_back(replica);
      for (size_t shard = 0; shard < holders.size(); ++shard) {
        if (plugin.holders[shard] || holders[shard] != candidates_[replica].identity) continue;
        plugin.holders[shard] = replica;
        Add(plugin, replica, 1);
      }
    }
    plugin.held = plugin.wanted;
    return plugin;
  }

  void Add(Plugin& plugin, size_t replica, int shards) {
    plugin.wanted[replica] += shards;
    loads_[replica] += shards;
  }

  // A chain is longer than one move only where replicas can run different plugins.
  bool GiveOne(size_t giver) {
    Chains chains(loads_.size());
    chains[giver] = Link();
    for (bool extended = true; extended;) {
      extended = false;
      for (auto& [name, plugin] : plugins_) extended = Extend(chains, plugin) || extended;
    }
    size_t end = giver;
    for (size_t i = 0; i < chains.size(); ++i) {
      if (!chains[i] || loads_[i] + 2 > loads_[giver]) continue;
      if (end == giver || std::pair(chains[i]->releases, loads_[i]) <
                              std::pair(chains[end]->releases, loads_[end])) {
        end = i;
      }
    }
    for (size_t at = end; at != giver; at = chains[at]->giver) {
      Add(*chains[at]->plugin, chains[at]->giver, -1);
      Add(*chains[at]->plugin, at, 1);
    }
    return end != giver;
  }

  // True if passing on a shard of `plugin` makes a better chain to some replica.
  static bool Extend(Chains& chains, Plugin& plugin) {
    std::optional<Link> best;
    for (const size_t giver : plugin.able) {
      if (!chains[giver] || plugin.wanted[giver] == 0) continue;
      const int releases = plugin.wanted[giver] > plugin.held[giver] ? 0 : 1;
      const Link link{chains[giver]->releases + releases, chains[giver]->length + 1,
                      -plugin.wanted[giver], giver, &plugin};
      if (!best || link.rank() < best->rank()) best = link;
    }
    if (!best) return false;
    bool extended = false;
    for (const size_t receiver : plugin.able) {
      Link link = *best;
      link.skew += plugin.wanted[receiver];
      if (chains[receiver] && chains[receiver]->rank() <= link.rank()) continue;
      chains[receiver] = link;
      extended = true;
    }
    return extended;
  }

  const std::vector<Candidate>& candidates_;
  std::vector<int> loads_;  // The sum of `wanted`, by replica.
  std::map<std::string, Plugin> plugins_;
};

}  // namespace

Holders Balance(const std::vector<Candidate>& candidates, const Holders& current) {
  Balancer balancer(candidates, current);
  balancer.PlaceUnheld();
  balancer.Level();
  return balancer.Result();
}

}  // namespace davit::shards

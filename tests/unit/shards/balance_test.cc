// Replicas that each make their own part of the moves, in a seeded order and from a stale view.
#include "host/shards/balance.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "tests/support/dice.h"

namespace davit::shards {
namespace {

using ::testing::ElementsAre;

class Simulation {
 public:
  Simulation(const Layout& layout, unsigned long seed) : dice(seed) {
    for (const auto& [plugin, count] : layout) holders[plugin].resize(count);
  }

  void Join(const Layout& runnable) {
    const Candidate added{"r" + std::to_string(dice.Below(1'000'000'000)), runnable};
    replicas.insert(std::ranges::upper_bound(replicas, added.identity, {}, &Candidate::identity),
                    added);
  }

  void Leave() {
    const auto leaver = replicas.begin() + static_cast<long>(dice.Below(replicas.size()));
    for (auto& [plugin, shards] : holders) std::ranges::replace(shards, leaver->identity, "");
    replicas.erase(leaver);
  }

  // Returns the number of claims. In each turn, the replicas see the state at its start.
  int Settle() {
    int claims = 0;
    for (int turn = 0; turn < 1000; ++turn) {
      const Holders seen = holders;
      const Holders target = Balance(replicas, seen);
      if (target == seen) return claims;
      for (const Candidate& replica : replicas) {
        if (dice.OneIn(2)) claims += Act(replica.identity, seen, target);
      }
    }
    ADD_FAILURE() << "the shards keep moving";
    return claims;
  }

  // Largest first.
  std::vector<int> Shares() const {
    std::vector<int> shares;
    for (const Candidate& replica : replicas) {
      int& share = shares.emplace_back();
      for (const auto& [plugin, shards] : holders) {
        share += static_cast<int>(std::ranges::count(shards, replica.identity));
      }
    }
    std::ranges::sort(shares, std::greater());
    return shares;
  }

  // The fewest claims that can even out `total` shards: the largest shares keep the remainder.
  int FewestClaims(int total) const {
    const std::vector<int> shares = Shares();
    const int count = static_cast<int>(shares.size());
    int kept = 0;
    for (int i = 0; i < count; ++i) {
      kept += std::min(shares[i], (total / count) + (i < total % count ? 1 : 0));
    }
    return total - kept;
  }

  test::Dice dice;
  std::vector<Candidate> replicas;
  Holders holders;

 private:
  int Act(const std::string& me, const Holders& seen, const Holders& target) {
    int claims = 0;
    for (auto& [plugin, shards] : holders) {
      const std::vector<std::string>& before = seen.at(plugin);
      const std::vector<std::string>& after = target.at(plugin);
      for (size_t i = 0; i < shards.size(); ++i) {
        if (before[i] == after[i] || dice.OneIn(4)) continue;
        if (before[i] == me) shards[i].clear();
        if (after[i] != me || !before[i].empty() || !shards[i].empty()) continue;
        shards[i] = me;
        ++claims;
      }
    }
    return claims;
  }
};

// 1,000 shards.
Layout LargeLayout() {
  Layout layout;
  for (int i = 0; i < 15; ++i) layout["large-" + std::to_string(i)] = 64;
  for (int i = 0; i < 10; ++i) layout["small-" + std::to_string(i)] = 1;
  layout["medium"] = 30;
  return layout;
}

class BalanceSimulationTest : public ::testing::TestWithParam<unsigned long> {
 protected:
  const Layout layout_ = LargeLayout();
  Simulation simulation_{layout_, GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Seed, BalanceSimulationTest, ::testing::Values(1, 2, 3));

TEST_P(BalanceSimulationTest, UpToFiftyReplicasEvenOutWithTheFewestMoves) {
  const auto expect_even = [&] {
    const int fewest = simulation_.FewestClaims(1000);
    EXPECT_EQ(simulation_.Settle(), fewest);
    const std::vector<int> shares = simulation_.Shares();
    EXPECT_EQ(std::accumulate(shares.begin(), shares.end(), 0), 1000);
    EXPECT_LE(shares.front() - shares.back(), 1);
  };
  for (const size_t size : {1, 2, 3, 10, 49, 50}) {
    while (simulation_.replicas.size() < size) simulation_.Join(layout_);
    expect_even();
  }
  for (int change = 0; change < 30; ++change) {
    for (size_t i = simulation_.dice.Below(4); i > 0; --i) simulation_.Leave();
    while (simulation_.replicas.size() < 50 && !simulation_.dice.OneIn(3))
      simulation_.Join(layout_);
    expect_even();
  }
}

TEST_P(BalanceSimulationTest, FiftyReplicasThatEachLackSomePluginsEvenOutToo) {
  for (int change = 0; change < 10; ++change) {
    while (simulation_.replicas.size() < 50) {
      Layout runnable = layout_;
      std::erase_if(runnable, [&](const auto&) { return simulation_.dice.OneIn(2); });
      simulation_.Join(runnable);
    }
    simulation_.Settle();
    const std::vector<int> shares = simulation_.Shares();
    EXPECT_THAT(shares, ::testing::Each(20));
    for (const auto& [identity, runnable] : simulation_.replicas) {
      for (const auto& [plugin, holders] : simulation_.holders) {
        EXPECT_TRUE(runnable.contains(plugin) || std::ranges::count(holders, identity) == 0);
      }
    }
    for (int i = 0; i < 5; ++i) simulation_.Leave();
  }
}

TEST(BalanceTest, AShardIsPassedOnWhereTheLightestReplicaCannotRunWhatTheHeaviestHas) {
  const Holders target =
      Balance({{"a", {{"p", 64}}}, {"b", {{"p", 64}, {"q", 1}}}, {"c", {{"q", 1}}}},
              {{"p", {"a", "a"}}, {"q", {"b"}}});
  EXPECT_EQ(target, (Holders{{"p", {"a", "b"}}, {"q", {"c"}}}));
}

TEST(BalanceTest, NobodyGetsAShardThatItCannotRun) {
  const Holders target = Balance({{"a", {{"p", 64}}}, {"unshardable", {{"p", 1}}}},
                                 {{"p", {"unshardable", "dead", ""}}, {"q", {"a"}}});
  EXPECT_EQ(target, (Holders{{"p", {"a", "a", "a"}}, {"q", {""}}}));
}

TEST(BalanceTest, ANewcomerGetsSomeOfEachPlugin) {
  const Layout both = {{"p", 64}, {"q", 64}};
  const std::vector<std::string> all(4, "a");
  const Holders target = Balance({{"a", both}, {"b", both}}, {{"p", all}, {"q", all}});
  EXPECT_THAT(target.at("p"), ElementsAre("a", "a", "b", "b"));
  EXPECT_THAT(target.at("q"), ElementsAre("a", "a", "b", "b"));
}

}  // namespace
}  // namespace davit::shards

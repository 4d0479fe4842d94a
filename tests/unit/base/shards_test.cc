#include "host/base/shards.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace davit::base {
namespace {

// These come from the formula in docs/shards.md.
TEST(ShardOfTest, ItNeverChanges) {
  const auto shards = [](std::string_view key) {
    return std::vector{ShardOf(key, 1), ShardOf(key, 2), ShardOf(key, 7), ShardOf(key, 64)};
  };
  EXPECT_THAT(shards("shop/web-0"), ::testing::ElementsAre(0, 1, 5, 21));
  EXPECT_THAT(shards("é/ü"), ::testing::ElementsAre(0, 0, 5, 24));
}

TEST(ShardOfTest, NamesThatDifferLittleAreSpreadEvenly) {
  for (const size_t count : {2, 4, 7, 64}) {
    std::vector<int> keys(count);
    for (size_t i = 0; i < 1000 * count; ++i) {
      ++keys[ShardOf("team-" + std::to_string(i) + "/web-" + std::to_string(i), count)];
    }
    EXPECT_THAT(keys, ::testing::Each(::testing::AllOf(::testing::Gt(850), ::testing::Lt(1150))));
  }
}

}  // namespace
}  // namespace davit::base

#include "davit/internal/document.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <thread>

namespace davit::internal {
namespace {

TEST(DocumentTest, ThreadsThatReadAnUnparsedReplyAtOnceGetTheSameValue) {
  const std::string text(100'000, 'x');
  const Document document(WholeView(kPods), Document::Unparsed{Json(text).Dump()});
  std::array<const Json*, 4> seen{};
  {
    std::latch start(seen.size());
    std::vector<std::jthread> readers;
    readers.reserve(seen.size());
    for (const Json*& json : seen) {
      readers.emplace_back([&] {
        start.arrive_and_wait();
        json = &document.json();
      });
    }
  }
  EXPECT_THAT(seen, ::testing::Each(&document.json()));
  EXPECT_TRUE(document.json().AsString() == text);
}

}  // namespace
}  // namespace davit::internal

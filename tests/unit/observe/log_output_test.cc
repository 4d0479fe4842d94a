#include "host/observe/log_output.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <sstream>

#include "host/observe/log.h"
#include "host/os/unique_fd.h"

namespace davit::observe {
namespace {

// Makes standard error a pipe, with the flags of the parameter.
class LogPipeTest : public ::testing::TestWithParam<int> {
 protected:
  LogPipeTest() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    reader_.Reset(ends[0]);
    const os::UniqueFd writer(ends[1]);
    fcntl(writer.get(), F_SETFL, GetParam());
    dup2(writer.get(), STDERR_FILENO);
  }
  void TearDown() override { dup2(original_.get(), STDERR_FILENO); }

  std::string ReadUntil(std::string_view end) const {
    std::string text;
    std::array<char, 65536> block{};
    while (!text.ends_with(end)) {
      text.append(block.data(), read(reader_.get(), block.data(), block.size()));
    }
    return text;
  }

  const os::UniqueFd original_{dup(STDERR_FILENO)};
  const std::uint64_t lost_before_ = LostLogLines();
  os::UniqueFd reader_;
};
INSTANTIATE_TEST_SUITE_P(BlockingOrNot, LogPipeTest, ::testing::Values(0, O_NONBLOCK));

TEST_P(LogPipeTest, WhileNobodyReadsLinesAreCountedOrKeptInOrder) {
  constexpr int kLines = 1000;
  for (int i = 0; i < kLines; ++i) Logger().Error(std::string(5000, 'x'), {{"n", i}});
  const std::uint64_t lost = LostLogLines() - lost_before_;

  std::istringstream text(ReadUntil("n=999\n"));
  std::vector<int> numbers;
  for (std::string line; std::getline(text, line);) {
    numbers.push_back(std::stoi(line.substr(line.find("n=") + 2)));
  }
  EXPECT_GT(lost, 0U);
  EXPECT_EQ(numbers.size() + lost, kLines);
  EXPECT_TRUE(std::ranges::is_sorted(numbers));
}

TEST_P(LogPipeTest, AClosedPipeDropsTheLineAndRaisesNoSignal) {
  reader_.Reset();
  Logger().Error("unheard");
  for (int i = 0; i < 90 && LostLogLines() == lost_before_; ++i) FlushLog();
  EXPECT_EQ(LostLogLines(), lost_before_ + 1);
}

}  // namespace
}  // namespace davit::observe

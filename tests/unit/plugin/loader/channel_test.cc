#include "host/plugin/loader/channel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <fstream>
#include <thread>

#include "host/os/files.h"
#include "tests/support/sanitizer.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

std::string Header(FrameType type, std::uint32_t key_size, std::uint32_t payload_size) {
  const std::array<std::uint32_t, 4> words = {static_cast<std::uint32_t>(type), 7, key_size,
                                              payload_size};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

base::TimePoint Soon() { return base::SystemClock().Now() + 20ms; }

size_t PeakBytes() {
  const std::string status = *os::ReadFile("/proc/self/status", 1U << 20U);
  return std::stoul(status.substr(status.find("VmHWM:") + 6)) * 1024;
}

class ChannelTest : public ::testing::Test {
 protected:
  void Feed(std::string_view bytes) const {
    ASSERT_EQ(write(ends_.second.get(), bytes.data(), bytes.size()), std::ssize(bytes));
  }

  std::pair<os::UniqueFd, os::UniqueFd> ends_ = std::move(*Link::NewSockets());
  Channel channel_{std::move(ends_.first)};
};

TEST(ChannelCutTest, OnlyAWholeFrameIsReceived) {
  const std::string bytes = Header(FrameType::kCall, 3, 2) + "key{}";
  for (size_t size = 0; size <= bytes.size(); ++size) {
    auto [ours, theirs] = std::move(*Link::NewSockets());
    ASSERT_EQ(write(theirs.get(), bytes.data(), size), static_cast<ssize_t>(size));
    theirs.Reset();
    const auto frame = Channel(std::move(ours)).Receive();
    EXPECT_EQ(frame ? frame->key + " " + frame->payload : "", size == bytes.size() ? "key {}" : "");
  }
}

TEST_F(ChannelTest, AFrameThatIsOversizedOverlongOrOfNoTypeIsRefusedWithoutWaitingForMore) {
  for (const std::string& bytes :
       {Header(FrameType::kReply, UINT32_MAX, UINT32_MAX), Header(FrameType::kInvoke, 0, 1U << 29U),
        Header(FrameType::kReturn, 0, 1) + "ab", Header(static_cast<FrameType>(99), 0, 0)}) {
    Feed(bytes);
    EXPECT_FALSE(channel_.Receive());
  }
}

TEST_F(ChannelTest, ADeadlineEndsTheWaitForAFrameForItsRestAndForRoomToSend) {
  EXPECT_FALSE(channel_.Receive(Soon()));
  Feed(Header(FrameType::kReturn, 0, 2) + "{");
  EXPECT_FALSE(channel_.Receive(Soon()));
  EXPECT_FALSE(channel_.Send(FrameType::kCall, 1, std::string(kMaxRequestBytes, 'x'), "", Soon()));
}

TEST_F(ChannelTest, ALargeFrameIsNotCopiedOnEitherSide) {
  const std::string key(20'000, 'k');
  std::string payload(size_t{40} << 20U, 'x');
  payload.back() = 'y';
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const size_t before = PeakBytes();

  const std::jthread sender([&] {
    EXPECT_TRUE(Channel(std::move(ends_.second)).Send(FrameType::kReply, 1, payload, key));
  });
  const Frame frame = channel_.Receive().value_or(Frame());

  EXPECT_TRUE(frame.key == key && frame.payload == payload);
  EXPECT_LT(PeakBytes() - before, payload.size() * (test::kSanitized ? 20 : 3) / 2);
}

TEST(LinkTest, RunningOutOfDescriptorsDoesNotBreakTheLink) {
  auto [ours, theirs] = std::move(*Link::NewSockets());
  Link opener(std::move(ours));
  Link acceptor(std::move(theirs));
  ASSERT_TRUE(opener.Borrow());
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};

  setrlimit(RLIMIT_NOFILE, &none);
  const auto borrowed = opener.Borrow();
  const auto accepted = acceptor.Accept();
  setrlimit(RLIMIT_NOFILE, &limit);

  EXPECT_EQ(borrowed.error().kind, base::ErrorKind::kFailed);
  EXPECT_THAT(accepted.error().message, ::testing::HasSubstr("Too many open files"));
  EXPECT_TRUE(opener.Borrow());
  EXPECT_TRUE(acceptor.Accept());
  opener.Break();
  EXPECT_EQ(acceptor.Accept().error().kind, base::ErrorKind::kNetwork);
}

}  // namespace
}  // namespace davit::plugin

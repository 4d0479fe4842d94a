#include "host/election/term.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <functional>
#include <utility>

#include "tests/support/fake_clock.h"
#include "tests/support/json_generator.h"

namespace davit::election {
namespace {

using namespace std::chrono_literals;

// Lets other threads act between a read of the clock and the use of its result.
struct StallingClock : test::FakeClock {
  TimePoint Now() const override {
    const TimePoint now = FakeClock::Now();
    if (const auto stall = std::exchange(during_next_read, nullptr)) stall();
    return now;
  }
  mutable std::function<void()> during_next_read;
};

TEST(TermTest, AnExtendThatStallsPastTheDeadlineDoesNotReviveTheTerm) {
  StallingClock clock;
  Term term(clock, clock.Now() + 1s);
  const base::TimePoint later = clock.Now() + 1h;
  clock.during_next_read = [&] {
    clock.Advance(2s);
    EXPECT_FALSE(term.MayWrite());
  };

  EXPECT_FALSE(term.Extend(later));
  EXPECT_FALSE(term.MayWrite());
  EXPECT_EQ(term.Remaining(), 0s);
}

RC_GTEST_PROP(TermPropertyTest, ATermThatHasEndedStaysEnded, ()) {
  StallingClock clock;
  Term term(clock, clock.Now() + 10s);
  bool seen_over = false;
  const auto look = [&] {
    const bool was_over = seen_over;
    const bool may_write = term.MayWrite();
    RC_ASSERT(!(was_over && may_write));
    seen_over = seen_over || !may_write;
  };
  for (int step = 0; step < 20; ++step) {
    const base::TimePoint deadline = clock.Now() + 10s;
    clock.during_next_read = [&] {
      clock.Advance(1s * test::AnyBelow(13));
      if (test::AnyBelow(2) == 0) look();
      if (test::AnyBelow(30) == 0) term.End();
    };
    if (test::AnyBelow(4) != 0) seen_over = !term.Extend(deadline) || seen_over;
    look();
  }
}

}  // namespace
}  // namespace davit::election

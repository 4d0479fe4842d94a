// The log, metrics, and what happens when a host thread fails.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "davit/text.h"
#include "davit/times.h"
#include "host/base/encoding.h"
#include "host/json/json_view.h"
#include "host/observe/log.h"
#include "host/observe/metrics.h"
#include "host/os/thread.h"

namespace davit::observe {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

std::string Logged(LogFormat format, std::string_view message, const LogFields& fields) {
  SetLogFormat(format);
  ::testing::internal::CaptureStderr();
  Logger().With({{"plugin", "p"}}).Warn(message, fields);
  SetLogFormat(LogFormat::kText);
  return ::testing::internal::GetCapturedStderr();
}

TEST(LogTest, TextFromObjectsCannotForgeALineOrAField) {
  EXPECT_THAT(Logged(LogFormat::kText, "a\nerror b", {{"key", "x plugin=q\x1b"}}),
              EndsWith(" warn  \"a\\nerror b\" plugin=p key=\"x plugin=q\\u001b\"\n"));
  const std::string line = Logged(LogFormat::kJson, "\"}\xff", {{"level", "debug"}});
  const auto entry = json::JsonView::Parse(line);
  ASSERT_TRUE(entry) << line;
  EXPECT_EQ((*entry)["msg"].String(), "\"}\uFFFD");
  EXPECT_EQ((*entry)["level"].String(), "warn");
}

TEST(MetricsTest, SetsShareFamiliesAndLabelValuesStayText) {
  const auto first = std::make_shared<MetricSet>(MetricLabels{{"plugin", "a\"} 1\n"}});
  const auto second = std::make_shared<MetricSet>();
  first->Counter("calls_total", "Calls.").Increment();
  second->Counter("calls_total", "Calls.").Increment(2);
  const std::string text = RenderMetrics({first, second});
  EXPECT_THAT(text, HasSubstr(R"(calls_total{plugin="a\"} 1\n"} 1)"
                              "\ncalls_total 2\n"));
  EXPECT_EQ(text.find("# TYPE"), text.rfind("# TYPE"));
}

TEST(ThreadDeathTest, AnExceptionOutOfAHostThreadIsLoggedAndFatal) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      os::StartThread("unlucky", [](const std::stop_token&) { throw std::logic_error("oops"); }),
      ::testing::ExitedWithCode(1), "exception in a host thread thread=unlucky error=oops");
}

TEST(EncodingTest, Base64AndMicroTimeAreAsTheServerReadsThem) {
  EXPECT_EQ(Base64Encode("davit"), "ZGF2aXQ=");
  EXPECT_EQ(base::Base64Decode("ZGF2\r\naXQ="), "davit");
  EXPECT_EQ(base::Base64Decode("ZG=2aXQ="), std::nullopt);
  EXPECT_EQ(FormatMicroTime(std::chrono::floor<Time::duration>(
                std::chrono::system_clock::time_point(std::chrono::nanoseconds(1'000'120'999)))),
            "1970-01-01T00:00:01.000120Z");
}

}  // namespace
}  // namespace davit::observe

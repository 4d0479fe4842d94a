#include "host/kube/request_metrics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace davit::kube {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

TEST(RequestMetricsTest, AScrapeSeesEveryRequestEvenOfATransportThatIsGone) {
  const auto set = std::make_shared<observe::MetricSet>();
  const auto expect_requests = [&](int count) {
    const std::string text = observe::RenderMetrics({set});
    const std::string end = "} " + std::to_string(count) + "\n";
    EXPECT_THAT(text, HasSubstr(R"(_total{code="201",host="h",method="POST")" + end));
    EXPECT_THAT(text, HasSubstr(R"(_bucket{host="h",verb="POST",le="0.025")" + end));
    EXPECT_THAT(text, HasSubstr(R"(_bucket{host="h",verb="POST",le="0.005"} 0)"));
  };
  {
    RequestMetrics metrics(set, "h");
    const auto send = [&](int count) {
      for (int i = 0; i < count; ++i) {
        metrics.Count("POST", 201);
        metrics.Observe("POST", 10ms);
      }
    };
    send(1);
    expect_requests(1);
    send(1000);
    expect_requests(1001);
    send(1);
  }
  expect_requests(1002);
}

}  // namespace
}  // namespace davit::kube

#include <gmock/gmock.h>

#include <regex>

#include "davit/testing/cluster_test.h"
#include "host/net/url.h"
#include "tests/e2e/operations/support.h"

namespace davit::test {
namespace {

const std::string kRuleFile = kChart + "/files/alerts.yaml";
const std::string kCaseFile = DAVIT_SOURCE_DIR "/tests/e2e/operations/alert_cases.yaml";

Json AlertRules() { return ParseYaml(testing::ReadFile(kRuleFile)).at(0)["groups"][0]["rules"]; }

// With Grafana's variables filled in.
std::vector<std::string> DashboardQueries() {
  std::vector<std::string> queries;
  const Json dashboard = Json::Parse(testing::ReadFile(kChart + "/files/dashboard.json"));
  for (const Json& panel : dashboard["panels"].items()) {
    for (const Json& target : panel["targets"].items())
      queries.push_back(target["expr"].AsString());
  }
  for (const Json& variable : dashboard.At("templating.list").items()) {
    if (variable["type"] != "query") continue;
    queries.push_back(std::regex_replace(variable["query"].AsString(),
                                         std::regex(R"(label_values\((.*), (\w+)\))"),
                                         R"(count by ($2) ($1))"));
  }
  for (std::string& query : queries) {
    query = std::regex_replace(query, std::regex(R"(\$job|\$plugin)"), ".+");
    query = std::regex_replace(query, std::regex(R"(\$__rate_interval)"), "1m");
  }
  return queries;
}

TEST(AlertsTest, EachFiresForItsFaultAndNotOtherwise) {
  EXPECT_THAT(OutputOf({"promtool", "test", "rules", kCaseFile}), ::testing::HasSubstr("SUCCESS"));
  const std::string cases = testing::ReadFile(kCaseFile);
  const std::string runbook = testing::ReadFile(DAVIT_SOURCE_DIR "/docs/alerts.md");
  for (const Json& rule : AlertRules().items()) {
    EXPECT_THAT(runbook, ::testing::HasSubstr("## " + rule["alert"].AsString() + "\n"));
    EXPECT_THAT(cases, ::testing::HasSubstr("alertname: " + rule["alert"].AsString()));
  }
}

TEST(DashboardTest, EachPanelHasADescription) {
  const Json dashboard = Json::Parse(testing::ReadFile(kChart + "/files/dashboard.json"));
  for (const Json& panel : dashboard["panels"].items())
    EXPECT_TRUE(panel.Has("description")) << panel["title"];
}

using MonitoringTest = testing::ClusterTest;

TEST_F(MonitoringTest, EveryQueryFindsItsSeriesInARealPrometheus) {
  const Json webhook = {{"name", "webhook"}, {"path", WEBHOOK_LABELER}};
  testing::HostProcess& host =
      StartHost({.config = testing::ConfigWith({LabelerFor(ns()).Set("shards", 1), webhook}),
                 .serve_webhooks = true});
  ASSERT_TRUE(host.WaitForWebhooks());
  ASSERT_TRUE(LabelsAHolder(client(), ns()));
  const testing::TempDir folder;
  const testing::ReservedPort port;
  const std::string config =
      "{global: {scrape_interval: 500ms}, scrape_configs: [{job_name: davit, static_configs: "
      "[{targets: ['" +
      host.address() + "']}]}]}";
  const testing::Process prometheus(
      {"prometheus", "--config.file=" + folder.Write("c.yaml", config),
       "--storage.tsdb.path=" + folder / "data", "--web.listen-address=" + port.address()});
  const auto ask = [&](const std::string& query) {
    const std::string url = "http://" + port.address() + "/api/v1/query?query=";
    return Json::TryParse(testing::HttpGet(url + net::PercentEncode(query)).body).value_or(Json());
  };
  const auto has_series = [&](const std::string& query) {
    return !ask(query).At("data.result").empty();
  };
  ASSERT_TRUE(testing::Eventually([&] {
    return has_series("count_over_time(davit_build_info[1m]) > 2");
  })) << prometheus.Log();

  ASSERT_FALSE(DashboardQueries().empty());
  for (const std::string& query : DashboardQueries()) EXPECT_TRUE(has_series(query)) << query;
  const std::regex selector(R"(\w+\{[^}]*\})");
  for (const Json& rule : AlertRules().items()) {
    const std::string& query = rule["expr"].AsString();
    EXPECT_EQ(ask(query)["status"], "success") << query;
    EXPECT_FALSE(has_series(query)) << "a healthy host matches " << query;
    EXPECT_TRUE(std::regex_search(query, selector));
    for (std::sregex_iterator it(query.begin(), query.end(), selector), end; it != end; ++it) {
      EXPECT_TRUE(has_series(it->str())) << it->str();
    }
  }
}

}  // namespace
}  // namespace davit::test

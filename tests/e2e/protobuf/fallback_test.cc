// When a watch goes back to JSON, and how errors in protobuf are read.
#include <regex>

#include "host/cache/reflector/reflector.h"
#include "host/cache/reflector/sinks.h"
#include "host/cache/subscription.h"
#include "host/kube/connection.h"
#include "host/schema/builtin.h"
#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

class FallbackTest : public PuppetTest {
 protected:
  Json CacheOf(const Json& config, const testing::Access& access = {}) {
    HostProcess& host =
        StartHost({.config = Json(config).Set("leaderElection.enabled", false)}, access);
    AwaitState(host, "subject", "running");
    const Json cache = host.Status()["caches"][0];
    EXPECT_EQ(host.LogLines({"reading JSON instead"}).size(), cache["jsonCause"] == "" ? 0 : 1);
    return cache;
  }

  static std::shared_ptr<kube::Api> ApiOf(const std::string& kubeconfig) {
    return kube::Connection::Open({.kubeconfig = kubeconfig})
        ->NewApi(std::make_shared<observe::MetricSet>());
  }

  Puppet puppet_{"subject", ns()};
  const std::shared_ptr<cache::Informer> informer_ = std::make_shared<cache::Informer>(
      cache::WatchKey{{"", "v1", "configmaps"}, ns()}, base::SystemClock());
  struct : cache::Listener {
    void OnChange(const cache::Change& /*change*/, const std::string& /*kind*/) override {}
    void OnStatusChanged() override {}
  } listener_;
  const cache::Subscription subscription_{
      informer_, {"test", cache::FieldSet{cache::FieldPath()}}, listener_};
};

TEST_F(FallbackTest, TheStatusAndTheLogSayWhyAWatchReadsJson) {
  const Json config = ConfigWith({puppet_.Entry()});
  EXPECT_EQ(CacheOf(config)["encoding"], "protobuf");
  EXPECT_EQ(CacheOf(Json(config).Set("client.protobuf", false))["encoding"], "json");
  const ApiProxy proxy(cluster().kubeconfig());
  EXPECT_EQ(CacheOf(config, {.server = proxy.url()})["jsonCause"], "the server answers in JSON");

  puppet_.SetWatchMember("fields", Json::Array({Json::Array({"spec", "future"})}));
  EXPECT_THAT(CacheOf(ConfigWith({puppet_.Entry()}))["jsonCause"].AsString(),
              HasSubstr("no field spec.future"));
  client().InstallCrd(testing::SchemalessCrd("example.com", "Widget", "widgets"));
  puppet_.SetWatchMember("group", "example.com");
  puppet_.SetWatchMember("resource", "widgets");
  EXPECT_THAT(CacheOf(ConfigWith({puppet_.Entry()}))["jsonCause"].AsString(),
              HasSubstr("no built-in kind"));
}

TEST_F(FallbackTest, AnUnknownFieldInTheMiddleOfAWatchLosesNoEventAndNeedsNoList) {
  const std::string text = std::regex_replace(std::string(schema::BuiltinTableText()),
                                              std::regex("\n \\d+ immutable .*"), "");
  const protobuf::Table table(text);
  const auto api = ApiOf(cluster().kubeconfig());
  cache::Reflector reflector(*informer_, *api, base::SystemClock(), {}, &table);
  const std::jthread thread([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) base::SystemClock().SleepFor(reflector.Step(stop), stop);
  });
  const auto cached = [&](const std::string& name) {
    std::string scratch;
    const cache::ObjectPtr object = subscription_.Get(ns() + "/" + name, cache::View::kStored);
    return std::string(object ? object->Json(scratch).text() : "");
  };
  Put("before");
  ASSERT_TRUE(Eventually([&] { return informer_->status().synced && !cached("before").empty(); }));
  EXPECT_TRUE(informer_->status().protobuf);
  client().Create(ConfigMap("new").With({{"immutable", true}}));
  Put("after");
  ASSERT_TRUE(Eventually([&] { return !cached("after").empty(); }));
  EXPECT_THAT(cached("new"), HasSubstr(R"("immutable":true)"));
  EXPECT_THAT(informer_->status().json_cause, HasSubstr("ConfigMap has a field with the number 4"));
  EXPECT_EQ(informer_->status().counters.lists, 1);
  EXPECT_EQ(informer_->status().counters.errors, 0);
}

TEST_F(FallbackTest, ErrorsKeepTheirCodeAndMessage) {
  const protobuf::Table table(schema::BuiltinTableText());
  const auto denied = ApiOf(cluster().WriteKubeconfig({.user = cluster().NewUser()}));
  const auto listing = cache::ListWatch(*informer_, *denied, &table).List(true, false, {});
  EXPECT_EQ(listing.error().code, 403);
  EXPECT_THAT(listing.error().message, ::testing::StartsWith("configmaps is forbidden"));

  const auto api = ApiOf(cluster().kubeconfig());
  cache::ListWatch requests(*informer_, *api, &table);
  informer_->FinishList(std::move(*requests.List(true, false, {})));
  cluster().KillApiServer();
  cluster().StartApiServer();
  EXPECT_TRUE(Eventually([&] {
    cache::WatchSink sink(*informer_, [] {});
    static_cast<void>(
        requests.Watch(informer_->projection(), "1", std::chrono::seconds(1), {}, sink));
    return sink.failure() && cache::IsExpired(*sink.failure());
  }));
  EXPECT_TRUE(informer_->status().protobuf);
}

}  // namespace
}  // namespace davit::test

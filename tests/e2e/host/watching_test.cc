// Caches stay true, at little cost to the server, whatever happens to their lists and watches.
#include <algorithm>
#include <atomic>

#include "tests/e2e/host/probe_test.h"
#include "tests/support/api_proxy.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kMaps = "configmaps";

class WatchingTest : public ProbeTest {
 protected:
  HostProcess& RunBehindProxy(const Json& settings = {{"handler", true}}) {
    HostProcess& host =
        RunHost({.config = ConfigWith({Probe(settings)})}, {.server = proxy_.url()});
    EXPECT_TRUE(WaitForOpenWatch());
    return host;
  }

  bool WaitForOpenWatch() {
    return Eventually([&] { return proxy_.OpenWatches(kMaps) == 1; });
  }

  // Ends the watch so that the host misses `changes`, and can only find them by a list.
  void ExpireAcross(const std::function<void()>& changes) {
    proxy_.DelayWatches(kMaps, 1h);
    changes();
    proxy_.ExpireWatches(kMaps);
    proxy_.DelayWatches(kMaps, 0s);
  }

  // Hands the first request that `matches` to `answer`.
  void InterceptOnce(const std::function<bool(const ProxiedRequest&)>& matches,
                     const std::function<void(ProxiedRequest&, Responder&)>& answer) {
    intercepted_ = false;
    proxy_.Intercept([=, this](ProxiedRequest& request, Responder& responder) {
      if (request.resource != kMaps || !matches(request) || intercepted_.exchange(true))
        return false;
      answer(request, responder);
      return true;
    });
  }

  static bool IsWatch(const ProxiedRequest& request) { return request.verb == "watch"; }
  // Not a further page, and not the look at the server's resource version.
  static bool BeginsList(const ProxiedRequest& request) {
    return request.verb == "list" && request.Query("continue").empty() &&
           request.Query("limit") != "1";
  }
  int Lists() const { return std::ranges::count_if(proxy_.Requests("list", kMaps), BeginsList); }

  void ExpectPictureOfServer() {
    const Values server = ValuesOf(Map());
    EXPECT_TRUE(Eventually([&] { return journal_.Picture() == server; }));
  }

  std::atomic<bool> intercepted_ = false;
  ApiProxy proxy_{cluster().kubeconfig()};
};

// Starts with six objects, and then lets the host miss one change of each type.
class GapTest : public WatchingTest {
 protected:
  GapTest() {
    for (const char* name : {"a", "b", "c", "d", "changed", "deleted"}) Put(Map(name), "old");
    RunBehindProxy();
  }

  void Change() {
    Put(Map("changed"), "new");
    Put(Map("added"), "new");
    client().Delete(Map("deleted"));
  }

  void ExpectSweepWritesAfterLists(int lists) {
    for (const char* line : {"changed new", "added new", "deleted gone"}) {
      EXPECT_TRUE(journal_.WaitFor(std::string("reconcile ") + line)) << line;
    }
    ExpectPictureOfServer();
    ASSERT_TRUE(WaitForOpenWatch());
    EXPECT_EQ(Lists(), lists);
    EXPECT_EQ(journal_.Names("delete"), std::set<std::string>{"deleted"});
    EXPECT_EQ(journal_.Count("store"), 8) << "six at first, then one changed and one added";
  }
};

TEST_F(GapTest, A410InsideTheStreamCostsOneRelist) {
  ExpireAcross([&] { Change(); });
  ExpectSweepWritesAfterLists(2);
}

TEST_F(GapTest, A410AsTheHttpStatusCostsOneRelist) {
  proxy_.DelayWatches(kMaps, 1h);
  Change();
  InterceptOnce(IsWatch, [](auto&, Responder& responder) { responder.SendStatus(410, "Gone"); });
  proxy_.CloseWatches(kMaps);
  proxy_.DelayWatches(kMaps, 0s);
  ExpectSweepWritesAfterLists(2);
}

TEST_F(GapTest, AnExpiredContinueTokenCostsOneMoreListAndShowsNoHalfList) {
  proxy_.Intercept([&](ProxiedRequest& request, Responder& responder) {
    if (request.verb != "list") return false;
    if (!request.Query("continue").empty()) return responder.SendStatus(410, "Expired");
    std::string& target = request.http.target;
    if (const size_t at = target.find("limit=500"); at != target.npos)
      target.replace(at, 9, "limit=2");
    return false;
  });
  ExpireAcross([&] { Change(); });
  ExpectSweepWritesAfterLists(3);
}

TEST_F(GapTest, AListThatBreaksOffIsRepeatedAndShowsNoHalfList) {
  InterceptOnce(BeginsList, [&](ProxiedRequest& request, Responder& responder) {
    const std::string body = proxy_.Fetch(request.http).body;
    responder.BeginStream();
    responder.Write(body.substr(0, body.size() / 2));
  });
  ExpireAcross([&] { Change(); });
  ExpectSweepWritesAfterLists(3);
}

TEST_F(GapTest, ABrokenWatchResumesWithoutAList) {
  proxy_.DelayWatches(kMaps, 1h);
  Change();
  proxy_.CutWatches(kMaps);
  proxy_.DelayWatches(kMaps, 0s);
  ExpectSweepWritesAfterLists(1);
}

TEST_F(GapTest, AnObjectTooLargeInAListIsSkippedAndNotTakenForDeleted) {
  InterceptOnce(BeginsList, [&](ProxiedRequest& request, Responder& responder) {
    Json list = Json::Parse(proxy_.Fetch(request.http).body);
    list.Set("items[0].data.value", std::string(size_t{17} << 20U, 'x'));
    responder.Send(200, list.Dump());
  });
  ExpireAcross([&] { Change(); });
  ExpectSweepWritesAfterLists(2);
  EXPECT_TRUE(intercepted_);
}

TEST_F(WatchingTest, AnObjectTooLargeInAWatchIsSkippedLoggedAndCounted) {
  const Json huge = Put(Map("huge"), "small");
  HostProcess& host = RunBehindProxy();
  std::string event = Json{{"type", "MODIFIED"}, {"object", huge}}.Dump() + "\n";
  event.insert(event.find("small"), size_t{17} << 20U, 'x');
  InterceptOnce(IsWatch, [event](auto&, Responder& responder) {
    responder.BeginStream();
    responder.Write(event);
    responder.EndStream();
  });
  proxy_.CloseWatches(kMaps);
  ASSERT_TRUE(host.WaitForLog({"huge", "larger than"}));

  Put(Map("later"), "1");
  ASSERT_TRUE(journal_.WaitFor("store later"));
  EXPECT_EQ(journal_.Picture(), (Values{{"huge", "small"}, {"later", "1"}}));
  EXPECT_EQ(host.Metric("davit_cache_skipped_objects_total", {{"resource", kMaps}}), 1);
}

TEST_F(WatchingTest, AnObjectTooDeepIsSkippedUntilItIsFixed) {
  const Json deep = {{"spec", Json::Parse(std::string(300, '[') + std::string(300, ']'))}};
  client().Create(Widget("deep-from-the-start").With(deep));
  Put(Widget("deepened"), "1");
  HostProcess& host =
      RunHost({.config = ConfigWith({Probe({{"resource", "widgets"}, {"handler", true}})})});
  client().Patch(Widget("deepened"), deep);
  Put(Widget("later"), "1");
  ASSERT_TRUE(journal_.WaitFor("store later"));
  EXPECT_EQ(journal_.Picture(), (Values{{"deepened", "1"}, {"later", "1"}}));
  EXPECT_EQ(host.Metric("davit_cache_skipped_objects_total", {{"resource", "widgets"}}), 2);
  EXPECT_TRUE(host.WaitForLog({"deep-from-the-start", "too deeply"}));

  client().Patch(Widget("deep-from-the-start"), {{"spec", nullptr}, {"data", {{"value", "2"}}}});
  EXPECT_TRUE(journal_.WaitFor("reconcile deep-from-the-start 2"));
}

TEST_F(WatchingTest, ASlowPluginIsNotifiedOfEveryObjectDeletedInAGap) {
  HostProcess& host = RunBehindProxy({{"handler", true}, {"pause", "200ms"}});
  InParallel(1000, [&](int number) {
    const Json labels = {{"doomed", number % 2 == 0 ? "yes" : "no"}};
    client().Create(Map("m" + std::to_string(number)).With({{"metadata", {{"labels", labels}}}}));
  });
  const auto cached = [&] { return host.Metric("davit_cache_objects", {{"resource", kMaps}}); };
  ASSERT_TRUE(Eventually([&] { return cached() == 1000; }));
  ASSERT_TRUE(journal_.WaitFor("store", 10));

  proxy_.DelayWatches(kMaps, 1h);
  client().DeleteAll(Map(), "doomed=yes");
  InterceptOnce(IsWatch, [](auto&, Responder& responder) { responder.SendStatus(410, "Expired"); });
  proxy_.CutWatches(kMaps);
  ASSERT_TRUE(Eventually([&] { return cached() == 500; }));
  ASSERT_LT(journal_.Count("store"), 1000) << "the plugin was meant to be behind";

  journal_.Hurry(true);
  EXPECT_TRUE(journal_.WaitFor("delete", 500));
  ExpectPictureOfServer();
}

TEST_F(WatchingTest, WatchesThatCloseAtOnceAreRetriedSlowlyWithJitterAndNoList) {
  HostProcess& host = RunBehindProxy();
  const size_t log_lines = host.LogLines().size();
  proxy_.Intercept([](ProxiedRequest& request, Responder& responder) {
    return IsWatch(request) && request.resource == kMaps && responder.BeginStream() &&
           responder.EndStream();
  });
  proxy_.CloseWatches(kMaps);
  ASSERT_TRUE(Eventually([&] { return proxy_.Requests("watch", kMaps).size() >= 8; }));
  proxy_.Intercept({});

  const std::vector<ProxiedRequest> tries = proxy_.Requests("watch", kMaps);
  const auto gap = [&](size_t index) { return tries[index].arrived - tries[index - 1].arrived; };
  // Four quick tries and then one in 4 s at most come to under 20 a minute.
  for (const size_t index : {5, 6, 7}) EXPECT_GE(gap(index), 4s);
  EXPECT_GE(gap(5) + gap(6) + gap(7), 12'100ms) << "the waits have no jitter";
  EXPECT_EQ(proxy_.Requests("list", kMaps).size(), 1);
  EXPECT_LE(host.LogLines().size(), log_lines + 3);
}

TEST_F(WatchingTest, RetryAfterIsHonouredOnAWatchAndOnAWrite) {
  RunBehindProxy({{"action", "mirror"}});
  for (const std::string verb : {"watch", "patch"}) {
    const size_t refused = proxy_.Requests(verb, kMaps).size();
    InterceptOnce([verb](const ProxiedRequest& request) { return request.verb == verb; },
                  [](auto&, Responder& responder) {
                    responder.SendStatus(429, "TooManyRequests", {{"Retry-After", "2"}});
                  });
    if (verb == "watch") {
      proxy_.CloseWatches(kMaps);
      ASSERT_TRUE(Eventually([&] { return intercepted_.load(); }));
    }
    Put(Map(verb), "1");
    ASSERT_TRUE(WaitForMirror(Map(verb), "1"));
    const std::vector<ProxiedRequest> tries = proxy_.Requests(verb, kMaps);
    EXPECT_GE(tries.at(refused + 1).arrived - tries.at(refused).arrived, 2s) << verb;
  }
  EXPECT_EQ(Lists(), 1);
}

TEST_F(WatchingTest, ByDefaultAWatchEndsWithinThirtySeconds) {
  RunBehindProxy();
  const int seconds = std::stoi(proxy_.Requests("watch", kMaps).at(0).Query("timeoutSeconds"));
  EXPECT_GE(seconds, 20);
  EXPECT_LE(seconds, 30);
}

TEST_F(WatchingTest, AWrongTimingInTheEnvironmentIsRefusedByName) {
  for (const auto& [variable, value] : {std::pair("DAVIT_WATCH_TIMEOUT_SECONDS", "0"),
                                        {"DAVIT_WATCH_BATCH_MILLISECONDS", "101"},
                                        {"DAVIT_WATCH_BATCH_MILLISECONDS", "20ms"}}) {
    HostProcess host({.config = ConfigWith({Probe()}),
                      .kubeconfig = cluster().kubeconfig(),
                      .environment = {{variable, value}}});
    EXPECT_EQ(host.Wait(), 2);
    EXPECT_EQ(host.LogLines({variable, "must be a whole number"}).size(), 1);
  }
}

TEST_F(WatchingTest, AQuietClusterIsNeverListedAgain) {
  HostProcess& host = RunHost(
      {.config = ConfigWith({Probe()}), .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "1"}}});
  ASSERT_TRUE(Eventually([&] { return RequestsOf(host, "watch", kMaps).size() >= 4; }));
  EXPECT_EQ(RequestsOf(host, "list", kMaps).size(), 1);
}

TEST_F(WatchingTest, ASilentWatchIsReplacedAlongWithThePooledConnections) {
  TcpRelay relay(cluster().url());
  std::set<std::string> nodes = {"a", "b", "c", "d"};
  for (const std::string& node : nodes) MoveLease(node, node);
  // Slow replies make the first writes overlap, which fills the pool.
  relay.SetDelay(200ms);
  HostProcess& host = RunHost({.config = WithoutElection(ConfigWith({Labeler().Set("workers", 4)})),
                               .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "2"}}},
                              {.server = relay.url()});
  ASSERT_TRUE(WaitForLabelled(nodes));
  ASSERT_TRUE(Eventually(
      [&] { return host.Metric("rest_client_requests_total", {{"method", "PATCH"}}) == 4; }));
  ASSERT_GE(relay.open(), 4) << "two watches, and idle connections";

  relay.Silence();
  relay.SetDelay(0ms);
  MoveLease("a", "e");
  ASSERT_TRUE(WaitForLabelled({"b", "c", "d", "e"}));
  EXPECT_GE(host.Metric("davit_watch_stalls_total", {{"resource", "leases"}}), 1);
  EXPECT_EQ(host.Metric("davit_cache_lists_total", {{"resource", "leases"}}), 1);
  // Only watches may have timed out: no list, and no write, was sent into the dead pool.
  const double errors = host.Metric("davit_watch_errors_total");
  EXPECT_LE(errors, host.Metric("davit_watch_stalls_total"));
  EXPECT_EQ(host.Metric("rest_client_requests_total", {{"method", "PATCH"}, {"code", "<error>"}}),
            0);
}

}  // namespace
}  // namespace davit::test

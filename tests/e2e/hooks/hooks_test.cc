#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <vector>

#include "tests/support/api_proxy.h"
#include "tests/support/isolation_test.h"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

class HooksTest : public test::IsolationTest {
 protected:
  Ref Map(const std::string& name) const { return {"v1", "ConfigMap", ns(), name}; }
  void Set(const std::string& name, const std::string& value) const {
    client().Apply(Map(name).With({{"data", {{"value", value}}}}));
  }
};

class HandlerTest : public HooksTest {
 protected:
  void Record(Json config, const Access& access = {}) {
    config.Edit("namespace") = ns();
    host_ = &RunPlugin({{"name", "recorder"}, {"path", HOOK_RECORDER}, {"config", config}}, access);
  }

  // Waits for `count` more calls of the plugin's handlers, and gives all that are new.
  std::vector<std::string> Next(size_t count = 1) {
    std::vector<std::string> lines;
    EXPECT_TRUE(Eventually([&] {
      lines = host_->LogLines({"heard <"});
      return lines.size() >= taken_ + count;
    }));
    std::vector<std::string> calls;
    for (; taken_ < lines.size(); ++taken_) {
      const size_t start = lines[taken_].find('<') + 1;
      calls.push_back(lines[taken_].substr(start, lines[taken_].find('>') - start));
    }
    return calls;
  }

  // `mark` is what the store puts before the values that are read from it.
  void ExpectALifeToBeHeard(const std::string& store, const std::string& mark) {
    Set("a", "1");
    Record({{"store", store}});
    EXPECT_THAT(Next(), ElementsAre("add a:1 | a:1"));
    Set("b", "1");
    EXPECT_THAT(Next(), ElementsAre("add b:1 | a:1 b:1"));
    Set("a", "2");
    EXPECT_THAT(Next(), ElementsAre("update " + mark + "a:1 a:2 | a:2 b:1"));
    client().Delete(Map("a"));
    EXPECT_THAT(Next(), ElementsAre("delete a:2 | b:1"));
  }

  void ExpectARelistToMakeUpForAGap(const std::string& store, const std::string& mark) {
    for (const char* name : {"changed", "gone", "replaced", "same"}) Set(name, "1");
    test::ApiProxy proxy(cluster().kubeconfig());
    proxy.DelayWatches("configmaps", std::chrono::hours(1));
    Record({{"store", store}}, {.server = proxy.url()});
    ASSERT_EQ(Next(4).size(), 4U);

    Set("changed", "2");
    client().Delete(Map("gone"));
    client().Delete(Map("replaced"));
    Set("replaced", "2");
    Set("new", "1");
    ASSERT_TRUE(Eventually([&] { return proxy.OpenWatches("configmaps") == 1; }));
    proxy.ExpireWatches("configmaps");

    const std::vector<std::string> calls = Next(5);
    EXPECT_THAT(calls, ::testing::UnorderedElementsAre(
                           StartsWith("update " + mark + "changed:1 changed:2 "),
                           StartsWith("delete gone:1 "), StartsWith("delete replaced:1 "),
                           StartsWith("add replaced:2 "), StartsWith("add new:1 ")));
    ASSERT_THAT(calls, Not(IsEmpty()));
    EXPECT_THAT(calls.back(), EndsWith("| changed:2 new:1 replaced:2 same:1"));
  }

  HostProcess* host_ = nullptr;
  size_t taken_ = 0;
};

TEST_P(HandlerTest, HandlersRunAfterTheCacheHasChanged) { ExpectALifeToBeHeard("cache", ""); }

TEST_P(HandlerTest, ConvertedValuesAreStoredAndHandedOn) { ExpectALifeToBeHeard("sdk", ""); }

TEST_P(HandlerTest, AnOwnStoreIsFilledAndGivesTheOldValue) { ExpectALifeToBeHeard("own", "own-"); }

TEST_P(HandlerTest, HandlersReceiveTheChangesThatARelistFinds) {
  ExpectARelistToMakeUpForAGap("cache", "");
}

TEST_P(HandlerTest, TheSdksStoreIsRightAfterARelist) { ExpectARelistToMakeUpForAGap("sdk", ""); }

TEST_P(HandlerTest, AnOwnStoreIsRightAfterARelist) { ExpectARelistToMakeUpForAGap("own", "own-"); }

TEST_P(HandlerTest, ChangesArriveOldestFirst) {
  Record({{"store", "sdk"}});
  for (const char* name : {"c", "a", "b"}) Set(name, "1");
  EXPECT_THAT(Next(3), ElementsAre("add c:1 | c:1", "add a:1 | a:1 c:1", "add b:1 | a:1 b:1 c:1"));
}

TEST_P(HandlerTest, AResyncIsAnUpdateWithEqualSides) {
  Set("a", "1");
  Record({{"resync", "1s"}});
  const std::vector<std::string> calls = Next(2);
  ASSERT_GE(calls.size(), 2U);
  EXPECT_EQ(calls[1], "update a:1 a:1 | a:1");
}

TEST_P(HandlerTest, DeletingAnObjectThatCannotBeConvertedFreesItsName) {
  Set("a", "1");
  Record({{"store", "sdk"}});
  ASSERT_THAT(Next(), ElementsAre("add a:1 | a:1"));

  Set("a", "garbage");
  client().Delete(Map("a"));
  Set("a", "2");
  EXPECT_THAT(Next(2), ElementsAre("delete a:1 |", "add a:2 | a:2"));
}

TEST_P(HandlerTest, AStoreThatFailsIsReportedAndRefilled) {
  Set("a", "1");
  Record({{"store", "own"}});
  ASSERT_THAT(Next(), ElementsAre("add a:1 | a:1"));

  Set("b", "poison");
  EXPECT_THAT(Next(3), ElementsAre("add b:poison | b:poison", "add a:1 | a:1 b:poison",
                                   "update own-b:poison b:poison | a:1 b:poison"));
  EXPECT_EQ(host_->LogLines({"the store of configmaps failed", "the disk is full"}).size(), 1U);
  EXPECT_EQ(host_->Metric("informer_store_errors_total", {{"resource", "configmaps"}}), 1);
  EXPECT_EQ(host_->Metric("davit_plugin_hook_panics_total"), 0);
}

DAVIT_TEST_BOTH_ISOLATIONS(HandlerTest);

class ExceptionTest : public HooksTest {
 protected:
  HostProcess& RunThrower(const char* on_panic) {
    return RunPlugin({{"name", "thrower"},
                      {"path", HOOK_THROWER},
                      {"onPanic", on_panic},
                      {"config", {{"namespace", ns()}}}});
  }

  void ExpectFatal(const std::string& hook) {
    HostProcess& host = RunThrower("fatal");
    Set("a", hook);
    EXPECT_EQ(host.Wait(), 1);
    EXPECT_THAT(host.LogLines({"thrower", "a bug in the " + hook}), Not(IsEmpty()));
  }
};

TEST_P(ExceptionTest, AReconcileExceptionIsLoggedCountedAndRetried) {
  const HostProcess& host = RunThrower("retry");
  Set("a", "reconcile");
  ASSERT_TRUE(host.WaitForLog({"the reconcile got through"}));
  EXPECT_THAT(host.LogLines({"a bug in the reconcile", "key=" + ns() + "/a"}), Not(IsEmpty()));
  EXPECT_EQ(host.Metric("controller_runtime_reconcile_panics_total"), 2);
}

TEST_P(ExceptionTest, AHandlerExceptionIsLoggedCountedAndTheAddRedelivered) {
  const HostProcess& host = RunThrower("retry");
  Set("a", "handler");
  ASSERT_TRUE(host.WaitForLog({"the add got through"}));
  EXPECT_THAT(host.LogLines({"a bug in the handler"}), Not(IsEmpty()));
  EXPECT_EQ(host.Metric("davit_plugin_hook_panics_total", {{"hook", "change"}}), 2);
}

TEST_P(ExceptionTest, AReconcileExceptionCanBeFatal) { ExpectFatal("reconcile"); }

TEST_P(ExceptionTest, AHandlerExceptionCanBeFatal) { ExpectFatal("handler"); }

TEST_P(ExceptionTest, TheSdksOwnErrorsAreNeverFatal) {
  const HostProcess& host = RunThrower("fatal");
  Set("a", "error");
  ASSERT_TRUE(host.WaitForLog({"the reconcile got through"}));
  EXPECT_EQ(host.Metric("controller_runtime_reconcile_errors_total"), 2);
  EXPECT_EQ(host.FindMetric("controller_runtime_reconcile_panics_total"), 0);
}

DAVIT_TEST_BOTH_ISOLATIONS(ExceptionTest);

}  // namespace
}  // namespace davit::testing

#include <gmock/gmock.h>

#include <set>

#include "davit/text.h"
#include "host/shards/cluster.h"
#include "host/shards/layout_publisher.h"
#include "tests/support/fake_clock.h"

namespace davit::shards {
namespace {

using namespace std::chrono_literals;

TEST(LayoutTest, WhatCannotBeReadAllowsNoShard) {
  EXPECT_EQ(FormatLayout(ParseLayout("B_1.x=64,a=1")), "B_1.x=64,a=1");
  EXPECT_EQ(FormatLayout(ParseLayout("a=65,b,c=-1,d=4x,,=3,no name=2")), "a=0,b=0,c=0,d=0");
}

TEST(LeaseNamesTest, EachIsValidAndDistinctWhateverThePluginIsCalled) {
  struct NoInformers : cache::InformerSource {
    std::shared_ptr<cache::Informer> InformerFor(const cache::WatchKey& /*key*/) override {
      return nullptr;
    }
  } informers;
  const test::FakeClock clock;
  const std::string longest(63, 'p');
  std::set<std::string> names;
  for (const std::string& main : {std::string("a"), std::string("a-b"), std::string(253, 'a')}) {
    const Cluster cluster{nullptr, informers, clock, {.name = main}, "Pod.é_1"};
    for (const std::string& plugin : {longest, {"b-c"}, {"B-C"}, {"b_c"}, {"b..c"}, {"c"}}) {
      names.insert(cluster.ShardLeaseName({plugin, 63}));
    }
    names.insert(cluster.ReplicaLeaseName());
    EXPECT_TRUE(IsLabelValue(cluster.LabelsOf().at(kOwnerLabel)));
  }
  EXPECT_EQ(names.size(), 21);
  for (const std::string& name : names) EXPECT_TRUE(IsDnsSubdomain(name)) << name;
  // Replicas of all versions must agree.
  EXPECT_TRUE(names.contains("a-c-24586ae9e1-shard-63"));
}

class LayoutPublisherTest : public ::testing::Test {
 protected:
  LayoutPublisherTest() { Elect(); }

  void Elect() {
    clock_.Advance(1s);
    publisher_.OnElected(std::make_shared<election::Term>(clock_, clock_.Now() + 10s));
  }
  std::string Publish(std::string_view configured) {
    publisher_.OnSeen(publisher_.Next(ParseLayout(configured)));
    return FormatLayout(publisher_.published());
  }
  void Release(const std::string& plugin) {
    publisher_.SetReleased(plugin, publisher_.Waiting().at(plugin));
  }

  test::FakeClock clock_;
  LayoutPublisher publisher_{clock_};
};

TEST_F(LayoutPublisherTest, EachChangeWaitsForTheOldShardsOfThatPluginAlone) {
  EXPECT_EQ(Publish("a=4,b=1"), "a=0,b=0");
  Release("b");
  EXPECT_EQ(Publish("a=4,b=1"), "a=0,b=1");
  Release("a");
  EXPECT_EQ(Publish("a=4,b=1"), "a=4,b=1");
  EXPECT_EQ(Publish("a=8,b=1"), "a=0,b=1");
  EXPECT_EQ(Publish("b=1"), "a=0,b=1");
  Release("a");
  EXPECT_EQ(Publish("b=1"), "b=1");
}

TEST_F(LayoutPublisherTest, ACheckFromAnEarlierTermCountsForNothing) {
  Publish("a=4");
  const base::TimePoint since = publisher_.Waiting().at("a");
  Release("a");
  clock_.Advance(1min);
  EXPECT_EQ(Publish("a=4"), "a=0");
  Elect();
  publisher_.SetReleased("a", since);
  EXPECT_EQ(Publish("a=4"), "a=0");
}

}  // namespace
}  // namespace davit::shards

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "host/base/shards.h"
#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Hosts = std::vector<HostProcess*>;

class ShardTest : public PuppetTest {
 protected:
  ShardTest() {
    puppet_.manifest().Set("abiLevel", 2).Set("shardable", true);
    puppet_.SetWatchMember("triggers", Json::Array({{{"controller", 0}, {"map", "self"}},
                                                    {{"controller", 0}, {"map", "tombstone"}}}));
  }

  // By default no Lease runs out within a test, and only a watch or a write brings news in time.
  void UseBriefLeases() {
    election_ = {{"leaseDuration", "5s"}, {"renewDeadline", "4s"}, {"retryPeriod", "300ms"}};
  }

  Json ConfigOf(const std::vector<Json>& plugins) const {
    return ConfigWith(plugins).Set("leaderElection", election_);
  }
  Json Config(int shards) const { return ConfigOf({puppet_.Entry({{"shards", shards}})}); }

  HostProcess& Start(const Json& config, const testing::Access& access = {}) {
    HostProcess& host = StartHost({.config = config}, access);
    if (!host.WaitUntilReady()) throw std::runtime_error("a host is not ready:\n" + host.Log());
    return host;
  }

  // Until the hosts hold that many shards, in any order. Throws if they never do.
  static void AwaitShares(const Hosts& hosts, std::vector<double> wanted) {
    std::ranges::sort(wanted);
    std::vector<double> shares;
    const bool reached = Eventually([&] {
      shares.clear();
      for (const HostProcess* host : hosts) shares.push_back(host->Metric("davit_shards_held"));
      std::ranges::sort(shares);
      return shares == wanted;
    });
    if (!reached) throw std::runtime_error("the shares are " + ::testing::PrintToString(shares));
  }

  static Json HeldBy(const HostProcess& host) {
    return host.PluginStatus("subject").At("shards.held");
  }
  static double Acquired(const HostProcess& host) {
    return host.Metric("davit_shards_acquired_total");
  }

  // A name that no earlier call has given.
  std::string NameIn(size_t shard, size_t count) {
    while (true) {
      std::string name = "map-" + std::to_string(++names_);
      if (base::ShardOf(ns() + "/" + name, count) == shard) return name;
    }
  }
  // Creates a ConfigMap in each shard, and waits until they are reconciled.
  std::vector<std::string> FillShards(size_t count) {
    std::vector<std::string> names;
    for (size_t shard = 0; shard < count; ++shard) Put(names.emplace_back(NameIn(shard, count)));
    for (const std::string& name : names) puppet_.Await(Reconciled(name));
    return names;
  }

  static Json By(const HostProcess& host) { return {{"pid", host.pid()}}; }
  // The process of each successful reconcile of a tombstone.
  std::vector<std::int64_t> TombstonesDone(const std::string& name) const {
    std::vector<std::int64_t> pids;
    for (const Json& entry : puppet_.Journal(Reconciled(name))) {
      if (entry["payload"].Has("tombstone")) pids.push_back(entry["pid"].AsInt());
    }
    return pids;
  }

  testing::Ref LeaseRef(const std::string& name = "davit") const {
    return {"coordination.k8s.io/v1", "Lease", ns(), name};
  }
  std::vector<Json> Leases() const { return client().List(LeaseRef("")); }
  std::string PublishedLayout() const {
    return client().Get(LeaseRef()).At("metadata.annotations")["davit.dev/shards"].AsString();
  }

  // Of the main Lease.
  void AwaitRenewals(int count) const {
    for (int i = 0; i < count; ++i) {
      const Json before = client().Get(LeaseRef())["spec"];
      ASSERT_TRUE(Eventually([&] { return client().Get(LeaseRef())["spec"] != before; }));
    }
  }

  Puppet puppet_{"subject", ns()};
  Json election_ = {{"leaseDuration", "30m"}, {"renewDeadline", "20m"}, {"retryPeriod", "10m"}};

 private:
  int names_ = 0;
};

}  // namespace davit::test

#include "tests/e2e/host/probe_test.h"

#include <array>
#include <cstdio>
#include <future>
#include <sstream>

namespace davit::test {
namespace {

// WHAT, NAME and VALUE.
std::vector<std::array<std::string, 3>> ReadEntries(const std::string& path) {
  std::vector<std::array<std::string, 3>> entries;
  std::istringstream text(testing::ReadFile(path));
  for (std::string line; std::getline(text, line) && !text.eof();) {
    auto& [what, name, value] = entries.emplace_back();
    std::istringstream(line) >> what >> name >> value;
  }
  return entries;
}

}  // namespace

size_t Journal::Count(const std::string& words) const {
  size_t count = 0;
  std::istringstream text(testing::ReadFile(path()));
  for (std::string line; std::getline(text, line) && !text.eof();) {
    if ((line + " ").starts_with(words + " ")) ++count;
  }
  return count;
}

bool Journal::WaitFor(const std::string& words, size_t count) const {
  return Eventually([&] { return Count(words) >= count; });
}

std::set<std::string> Journal::Names(const std::string& what) const {
  std::set<std::string> names;
  for (const auto& entry : ReadEntries(path())) {
    if (entry[0] == what) names.insert(entry[1]);
  }
  return names;
}

Values Journal::Picture() const {
  Values picture;
  for (const auto& [what, name, value] : ReadEntries(path())) {
    if (what == "store") picture[name] = value;
    if (what == "delete" || what == "rewound") picture.erase(name);
  }
  return picture;
}

void Journal::Hurry(bool hurry) const {
  const std::string flag = path() + ".hurry";
  if (hurry) return testing::WriteFile(flag, "");
  std::remove(flag.c_str());
}

Json ProbeTest::Probe(const Journal& journal, const Json& settings) const {
  Json config = {{"journal", journal.path()}, {"namespace", ns()}};
  return {{"name", "probe"}, {"path", DAVIT_PROBE}, {"config", config.Merge(settings)}};
}

Json ProbeTest::Labeler() const {
  return {{"name", "lease-labeler"},
          {"config", {{"label", ns()}, {"namespace", ns()}, {"leasePrefix", "l2"}}}};
}

HostProcess& ProbeTest::RunHost(const testing::HostOptions& options,
                                const testing::Access& access) {
  HostProcess& host = StartHost(options, access);
  for (const Json& plugin : options.config["plugins"].items()) {
    if (!host.WaitForState(plugin["name"].AsString(), "running")) {
      ADD_FAILURE() << plugin["name"] << " does not run";
      throw std::runtime_error(host.Get("/status").body);
    }
  }
  return host;
}

Ref ProbeTest::Widget(const std::string& name) const {
  const Json definition = testing::SchemalessCrd("test.davit.dev", "Widget", "widgets");
  if (!client().Find(definition)) client().InstallCrd(definition);
  return {"test.davit.dev/v1", "Widget", ns(), name};
}

Json ProbeTest::Put(const Ref& object, const std::string& value) {
  return client().Apply(object.With({{"data", {{"value", value}}}}));
}

Values ProbeTest::ValuesOf(const Ref& collection) {
  Values values;
  for (const Json& object : client().List(collection)) {
    values[object["metadata"]["name"].AsString()] = object["data"]["value"].AsString();
  }
  return values;
}

bool ProbeTest::WaitForMirror(const Ref& object, const std::string& value) {
  return Eventually([&] { return client().Get(object)["data"]["mirror"].AsString() == value; });
}

void ProbeTest::MoveLease(const std::string& lease, const std::string& node) const {
  client().Apply(Ref("v1", "Node", "", node).With());
  client().Apply(Ref("coordination.k8s.io/v1", "Lease", ns(), "l2-" + lease)
                     .With({{"spec", {{"holderIdentity", node}}}}));
}

bool ProbeTest::WaitForLabelled(const std::set<std::string>& nodes) const {
  return Eventually([&] {
    std::set<std::string> labelled;
    for (const Json& node : client().List({"v1", "Node"}, ns() + "=true")) {
      labelled.insert(node["metadata"]["name"].AsString());
    }
    return labelled == nodes;
  });
}

Json WithShortLease(Json config) {
  return config.Set("leaderElection",
                    {{"leaseDuration", "5s"}, {"renewDeadline", "4s"}, {"retryPeriod", "500ms"}});
}

Json WithoutElection(Json config) { return config.Set("leaderElection.enabled", false); }

void InParallel(int count, const std::function<void(int)>& job) {
  constexpr int kThreads = 4;
  std::vector<std::future<void>> threads;
  for (int first = 0; first < kThreads; ++first) {
    threads.push_back(std::async(std::launch::async, [&, first] {
      for (int number = first; number < count; number += kThreads) job(number);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace davit::test

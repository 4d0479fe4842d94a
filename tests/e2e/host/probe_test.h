#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "davit/testing/cluster_test.h"

namespace davit::test {

using testing::ConfigWith;
using testing::Eventually;
using testing::HostProcess;
using testing::Ref;

// data.value of each object, by name.
using Values = std::map<std::string, std::string>;

// What one instance of the probe plugin has written down, a line "WHAT NAME VALUE" at a time.
class Journal {
 public:
  std::string path() const { return folder_ / "journal"; }

  // The lines that begin with `words`.
  size_t Count(const std::string& words) const;
  [[nodiscard]] bool WaitFor(const std::string& words, size_t count = 1) const;
  // The names in the lines that begin with `what`.
  std::set<std::string> Names(const std::string& what) const;
  // The objects that exist according to the changes that its handler got.
  Values Picture() const;

  // Whether the plugin leaves out its pauses.
  void Hurry(bool hurry) const;

 private:
  testing::TempDir folder_;
};

// Runs the probe plugin, and lease-labeler, on objects in the test's namespace.
class ProbeTest : public testing::ClusterTest {
 protected:
  // Entries for the config's list of plugins.
  Json Probe(const Json& settings = Json::Object()) const { return Probe(journal_, settings); }
  Json Probe(const Journal& journal, const Json& settings) const;
  Json Labeler() const;
  // Starts a host of these plugins, and throws unless they come to run.
  HostProcess& RunHost(const testing::HostOptions& options, const testing::Access& access = {});

  Ref Map(const std::string& name = {}) const { return {"v1", "ConfigMap", ns(), name}; }
  // The first use installs the kind.
  Ref Widget(const std::string& name = {}) const;
  // Creates the object if need be.
  static Json Put(const Ref& object, const std::string& value);
  static Values ValuesOf(const Ref& collection);
  [[nodiscard]] static bool WaitForMirror(const Ref& object, const std::string& value);

  // Creates the Node and the Lease if need be.
  void MoveLease(const std::string& lease, const std::string& node) const;
  [[nodiscard]] bool WaitForLabelled(const std::set<std::string>& nodes) const;

  const Journal journal_;
};

// A config in which a leader that is cut off gives up within seconds.
Json WithShortLease(Json config);
Json WithoutElection(Json config);
// Runs `job` for each number below `count`, on a few threads.
void InParallel(int count, const std::function<void(int)>& job);

}  // namespace davit::test

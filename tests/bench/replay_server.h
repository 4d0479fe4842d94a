// A loopback server, which can list more Pods than a real one can soon be given.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "host/json/json_view.h"
#include "tests/bench/measure.h"
#include "tests/support/scripted_server.h"

namespace davit::bench {

// A Pod as the real server writes it, to be sent many times under other identities.
class Original {
 public:
  explicit Original(json::JsonView pod);

  const std::string& text() const { return text_; }
  void AppendCopy(int number, int version, std::string& out) const;
  // That copy as a patch leaves it: newer than any list.
  std::string Patched(int number) const;

 private:
  std::string text_;
  size_t name_end_;
  size_t uid_end_;
  size_t version_end_;
};

// Has the real server store the fixture's templates, and then stops it.
std::vector<Original> TakeOriginals(testing::ControlPlane& cluster);

// Serves `pods` Pods over plain HTTP, in one page. It answers patches, but its watches never show
// them.
class ReplayServer {
 public:
  // `originals` must outlive it.
  ReplayServer(const std::vector<Original>& originals, int pods);

  std::string url() const { return server_.url(); }
  // How many have begun.
  int watches() const { return watches_; }
  // Gives every Pod a new resource version, and expires the watch.
  void ChangeAll() { ++version_; }

 private:
  const Original& OriginalOf(int number) const {
    return originals_[number * originals_.size() / pods_];
  }
  void Serve(const net::Request& request, test::Responder& responder);
  void List(test::Responder& responder) const;
  void Watch(test::Responder& responder);

  const std::vector<Original>& originals_;
  const int pods_;
  std::atomic<int> version_ = 0;
  std::atomic<int> watches_ = 0;
  test::ScriptedServer server_;
};

// A replay server, and the kubeconfig that leads to it.
class Stage : public ReplayServer {
 public:
  Stage(testing::ControlPlane& cluster, const std::vector<Original>& originals, int pods)
      : ReplayServer(originals, pods), kubeconfig_(cluster.WriteKubeconfig({.server = url()})) {}

  Host Start(const Json& plugin) const { return Start(std::vector<Json>(1, plugin)); }
  Host Start(const std::vector<Json>& plugins, testing::Environment environment = {}) const {
    return StartHost(Unelected(plugins), kubeconfig_, std::move(environment));
  }

 private:
  std::string kubeconfig_;
};

}  // namespace davit::bench

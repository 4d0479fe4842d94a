#pragma once

#include <optional>
#include <string>
#include <vector>

#include "davit/testing/process.h"
#include "davit/testing/scratch.h"

namespace davit::testing::internal {

// Waits for `ready`. Throws, with the end of the server's log, if it ends or stays unready.
void AwaitServer(const std::string& name, Process& server, const std::function<bool()>& ready);

// A running etcd of one member, which never syncs to disk.
class Etcd {
 public:
  explicit Etcd(std::vector<std::string> flags);

  std::string url() const { return "http://" + client_port_.address(); }
  void Compact();
  void Snapshot();
  void Restore();

 private:
  void Start();

  const std::vector<std::string> flags_;
  TempDir folder_;
  ReservedPort client_port_;
  ReservedPort peer_port_;
  std::optional<Process> process_;
};

}  // namespace davit::testing::internal

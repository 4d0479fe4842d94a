#include "sdk/testkit/servers.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "davit/json.h"
#include "davit/testing/http.h"

namespace davit::testing::internal {

namespace fs = std::filesystem;

void AwaitServer(const std::string& name, Process& server, const std::function<bool()>& ready) {
  if (Eventually([&] { return !server.Running() || ready(); }, 3 * kPatience) && server.Running()) {
    return;
  }
  const std::string log = server.Log();
  throw std::runtime_error(
      fmt::format("{} did not start. Its log ends:\n{}", name,
                  log.substr(log.size() - std::min<size_t>(log.size(), 4000))));
}

Etcd::Etcd(std::vector<std::string> flags) : flags_(std::move(flags)) { Start(); }

void Etcd::Start() {
  const std::string peer = "http://" + peer_port_.address();
  std::vector<std::string> command = {"etcd",
                                      "--data-dir=" + folder_ / "data",
                                      "--listen-client-urls=" + url(),
                                      "--advertise-client-urls=" + url(),
                                      "--listen-peer-urls=" + peer,
                                      "--initial-advertise-peer-urls=" + peer,
                                      "--initial-cluster=default=" + peer,
                                      "--unsafe-no-fsync"};
  command.insert(command.end(), flags_.begin(), flags_.end());
  ProcessOptions options;
#ifdef __aarch64__
  options.environment["ETCD_UNSUPPORTED_ARCH"] = "arm64";  // Required by etcd before 3.5.
#endif
  process_.emplace(command, options);
  AwaitServer("etcd", *process_, [&] { return HttpGet(url() + "/health").status == 200; });
}

void Etcd::Compact() {
  const auto call = [&](const char* method, const Json& request) {
    const HttpReply reply = HttpPost(url() + "/v3/kv/" + method, request.Dump());
    if (reply.status != 200) throw std::runtime_error("cannot compact etcd: " + reply.body);
    return Json::Parse(reply.body);
  };
  // A write of our own makes sure that there is something to compact. The key is "compact".
  const Json revision = call("put", {{"key", "Y29tcGFjdA=="}})["header"]["revision"];
  call("compaction", {{"revision", revision}, {"physical", true}});
}

// Copies the files while etcd is paused. etcd recovers from such a copy as it does after a crash.
void Etcd::Snapshot() {
  fs::remove_all(folder_ / "snapshot");
  process_->Signal(SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, process_->pid(), &stopped, WSTOPPED | WEXITED | WNOWAIT);
  std::error_code error;
  fs::copy(folder_ / "data", folder_ / "snapshot", fs::copy_options::recursive, error);
  process_->Signal(SIGCONT);
  if (error) throw std::system_error(error, "cannot copy etcd's data");
}

void Etcd::Restore() {
  if (!fs::exists(folder_ / "snapshot"))
    throw std::runtime_error("there is no snapshot to restore");
  process_.reset();
  fs::remove_all(folder_ / "data");
  fs::copy(folder_ / "snapshot", folder_ / "data", fs::copy_options::recursive);
  Start();
}

}  // namespace davit::testing::internal

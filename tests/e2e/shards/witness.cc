#include "tests/e2e/shards/witness.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "davit/times.h"
#include "host/base/shards.h"

namespace davit::test {
namespace {

constexpr size_t kMainLease = base::kMaxShards;

struct LeaseWrite {
  Time received;
  std::string user;
  bool releases = false;
  Time sent;           // By the host's own stamp.
  std::string layout;  // Of the main Lease.
};

struct KeyWrite {
  Time at;
  std::string user;
  std::string key;
};

Time TimeOf(const Json& text) { return ParseTime(text.AsString()).value(); }

class Witness {
 public:
  explicit Witness(const std::string& audit_log) {
    std::ifstream file(audit_log);
    for (std::string line; std::getline(file, line) && !file.eof();) Read(Json::Parse(line));
    for (auto& [lease, writes] : leases_)
      std::ranges::stable_sort(writes, {}, &LeaseWrite::received);
  }

  Verdict Check(std::chrono::seconds renew_deadline) {
    Verdict verdict;
    for (const KeyWrite& write : writes_) {
      const size_t count = ShardsAt(write.at);
      ++(count == 0 ? verdict.unsharded_writes : verdict.sharded_writes);
      const size_t lease = count == 0 ? kMainLease : base::ShardOf(write.key, count);
      const LeaseWrite* last = nullptr;
      for (const LeaseWrite& earlier : leases_[lease]) {
        if (earlier.received <= write.at) last = &earlier;
      }
      if (last != nullptr && last->user == write.user && !last->releases &&
          write.at <= last->sent + renew_deadline) {
        continue;
      }
      verdict.faults.push_back(write.user + " wrote " + write.key + " at " +
                               FormatMicroTime(write.at) + " with " + std::to_string(count) +
                               " shards, outside its term");
    }
    return verdict;
  }

 private:
  void Read(const Json& entry) {
    const std::string& user = entry.At("user.username").AsString();
    const Json& body = entry["requestObject"];
    const Json& annotations = body.At("metadata.annotations");
    if (annotations.Has("at")) {
      writes_.push_back({TimeOf(annotations["at"]), user, annotations["key"].AsString()});
    }
    const std::int64_t code = entry.At("responseStatus.code").AsInt();
    if (!body["spec"].Has("holderIdentity") || code >= 300) return;
    const std::string& name = body.At("metadata.name").AsString();
    if (name.ends_with("-replica")) return;
    const std::string& holder = body.At("spec.holderIdentity").AsString();
    leases_[name == "davit" ? kMainLease : std::stoul(name.substr(name.rfind('-') + 1))].push_back(
        {TimeOf(entry["requestReceivedTimestamp"]), user,
         holder.empty() || holder == "reserved-for-shards", TimeOf(body.At("spec.renewTime")),
         annotations["davit.dev/shards"].AsString()});
  }

  // While the layout changes, the old one counts.
  size_t ShardsAt(Time time) {
    size_t count = 0;
    for (const LeaseWrite& write : leases_[kMainLease]) {
      if (write.received > time || write.layout.ends_with("=0")) continue;
      count =
          write.layout.empty() ? 0 : std::stoul(write.layout.substr(write.layout.find('=') + 1));
    }
    return count;
  }

  std::map<size_t, std::vector<LeaseWrite>> leases_;  // By shard.
  std::vector<KeyWrite> writes_;
};

}  // namespace

Json WitnessPolicy() {
  return Json::Parse(R"({"apiVersion": "audit.k8s.io/v1", "kind": "Policy",
      "omitStages": ["RequestReceived"], "rules": [{"level": "Request", "namespaces": ["chaos"],
      "verbs": ["create", "update", "patch"]}]})");
}

Verdict CheckWrites(const std::string& audit_log, std::chrono::seconds renew_deadline) {
  return Witness(audit_log).Check(renew_deadline);
}

}  // namespace davit::test

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "davit/times.h"
#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/fetch.h"
#include "host/cli/output.h"
#include "host/config/config.h"

namespace davit::cli {
namespace {

using json::JsonView;

// Empty if the host runs as `config` says.
std::string WhatDiffers(JsonView status, const config::HostConfig& config) {
  if (const std::string error = status["reload"]["message"].String(); !error.empty()) {
    return "it refused a reload: " + error;
  }
  if (!status["configSha256"].IsString(config.sha256)) return "it has another config";
  std::vector<std::string> causes;
  for (const JsonView plugin : status["plugins"].Elements()) {
    const std::string name = plugin["name"].String();
    const JsonView shards = plugin["shards"];
    const bool should_run =
        shards.exists() ? !shards["held"].Elements().empty() : status["leader"].IsTrue();
    if (!plugin["ready"].IsTrue()) {
      causes.push_back(
          fmt::format("{} is {}: {}", name, plugin["state"].String(), plugin["message"].String()));
    } else if (plugin["state"].IsString("paused")) {
      causes.push_back(name + " is paused");
    } else if (plugin["pendingUpgrade"].exists()) {
      causes.push_back(name +
                       " has a pending upgrade: " + plugin["pendingUpgrade"]["cause"].String());
    } else if (std::ranges::count(PlainTexts(shards["holders"]), "") != 0) {
      causes.push_back(name + " has shards that no replica holds");
    } else if (should_run && !plugin["state"].IsString("running")) {
      causes.push_back(name + " has not started its workers");
    }
    for (const std::string& permission : PlainTexts(plugin["missingPermissions"])) {
      causes.push_back(fmt::format("{} may not {}", name, permission));
    }
  }
  for (const JsonView webhook : status["webhooks"]["items"].Elements()) {
    if (webhook["registered"].IsTrue()) continue;
    causes.push_back(webhook["path"].String() +
                     " is not registered: " + webhook["message"].String());
  }
  return base::Join(causes, "; ");
}

// What the hosts behind one address have last said.
class Replicas {
 public:
  void Note(JsonView status, const config::HostConfig& config, base::TimePoint now) {
    // One that has not answered for this long has ended.
    constexpr std::chrono::seconds kForgotten(15);
    std::erase_if(seen_, [&](const auto& seen) { return now - seen.second.asked > kForgotten; });
    seen_[status["election"]["identity"].String()] = {WhatDiffers(status, config),
                                                      status["leader"].IsTrue(), now};
  }

  // Empty once at least `wanted` have answered, all run as they should, and one leads.
  std::string WhatIsMissing(size_t wanted) const {
    std::vector<std::string> causes;
    size_t good = 0;
    bool led = false;
    for (const auto& [identity, replica] : seen_) {
      if (replica.difference.empty()) {
        ++good;
        led = led || replica.leader;
      } else {
        causes.push_back((identity.empty() ? "the host" : identity) + ": " + replica.difference);
      }
    }
    if (!causes.empty()) return base::Join(causes, "; ");
    if (good >= wanted && led) return "";
    return good < wanted ? fmt::format("only {} of {} replicas have answered", good, wanted)
                         : "no replica that has answered is the leader";
  }

 private:
  struct Replica {
    std::string difference;
    bool leader = false;
    base::TimePoint asked;
  };
  std::map<std::string, Replica> seen_;
};

}  // namespace

int Wait(const WaitArguments& arguments) {
  const auto timeout = ParseDuration(arguments.timeout);
  if (!timeout) {
    throw base::InvalidInput("--timeout: expected a duration such as 90s, found " +
                             base::Quote(arguments.timeout));
  }
  const config::HostConfig config = config::LoadConfig(arguments.config);
  const base::Clock& clock = base::SystemClock();
  const base::TimePoint began = clock.Now();
  Replicas replicas;
  while (true) {
    std::string missing;
    try {
      replicas.Note(JsonView::Trusted(Fetch(arguments.endpoint, "/status")), config, clock.Now());
      missing = replicas.WhatIsMissing(arguments.replicas);
    } catch (const base::StatusError& error) {
      if (error.kind() == base::ErrorKind::kInvalid) throw;
      missing = error.what();
    }
    if (missing.empty()) break;
    if (clock.Now() - began >= *timeout) throw base::StatusError(base::ErrorKind::kFailed, missing);
    clock.SleepFor(std::chrono::milliseconds(200), {});
  }
  Print("Every plugin runs with this config.\n");
  return 0;
}

}  // namespace davit::cli

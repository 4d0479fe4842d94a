#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "davit/times.h"
#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/fetch.h"
#include "host/cli/output.h"

namespace davit::cli {
namespace {

using json::JsonView;

constexpr double kSlowReconcileSeconds = 5;

std::string Ago(JsonView seconds) {
  constexpr double kYear = 365 * 86400;
  const auto number = seconds.Number();
  if (!number) return "never";
  const std::chrono::seconds whole(std::lround(std::clamp(*number, 0.0, kYear)));
  return FormatDuration(whole) + " ago";
}

std::string Size(JsonView bytes) {
  if (!bytes.exists()) return "";
  const double size = bytes.Number().value_or(0);
  if (size < 0x1p10) return fmt::format("{} B", size);
  if (size < 0x1p20) return fmt::format("{:.1f} KiB", size / 0x1p10);
  return fmt::format("{:.1f} MiB", size / 0x1p20);
}

std::string DescribeLeader(JsonView status) {
  const JsonView election = status["election"];
  if (status["dryRun"].IsTrue()) return "this host works as if leading, in a dry run";
  if (!election["enabled"].IsTrue()) return "this host; leader election is off";
  const std::string holder = election["holder"].String();
  // With shards, a host that does not lead works too.
  std::string who =
      election["shardProblem"].exists() ? holder : holder + "; this host is a standby";
  if (holder.empty() || election["identity"].IsString(holder)) who = "none known";
  if (status["leader"].IsTrue()) who = "this host, " + election["identity"].String();
  return fmt::format("{} (Lease {})", who, election["lease"].String());
}

std::string DescribeWebhooks(JsonView webhooks) {
  if (!webhooks["serving"].IsTrue()) return "not served, because " + webhooks["message"].String();
  return fmt::format("served on {} for {}; the certificate expires {}",
                     webhooks["address"].String(), webhooks["url"].String(),
                     webhooks["certificateExpiry"].String());
}

std::string FormatHost(JsonView status) {
  std::vector<Row> rows = {{"Version:", status["version"].String()},
                           {"Cluster:", status["server"].String()},
                           {"Leader:", DescribeLeader(status)}};
  if (const std::string problem = status["election"]["problem"].String(); !problem.empty()) {
    rows.push_back({"Election:", problem});
  }
  if (const std::string problem = status["election"]["shardProblem"].String(); !problem.empty()) {
    rows.push_back({"Shards:", problem});
  }
  if (const std::string error = status["reload"]["message"].String(); !error.empty()) {
    rows.push_back({"Reload:", "refused: " + error});
  } else if (status["reload"]["pending"].IsTrue()) {
    rows.push_back({"Reload:", "not complete: an upgrade is pending"});
  }
  if (const JsonView webhooks = status["webhooks"]; webhooks.is_object()) {
    rows.push_back({"Webhooks:", DescribeWebhooks(webhooks)});
    for (const std::string& problem : PlainTexts(webhooks["problems"]))
      rows.push_back({"", problem});
  }
  return FormatTable(rows);
}

std::string FormatWebhooks(JsonView webhooks) {
  if (webhooks.Elements().empty()) return "";
  std::vector<Row> rows = {{"WEBHOOK", "PLUGIN", "REGISTERED", "NOTE"}};
  for (const JsonView webhook : webhooks.Elements()) {
    rows.push_back({webhook["path"].String(), webhook["plugin"].String(),
                    webhook["registered"].IsTrue() ? "yes" : "no", webhook["message"].String()});
  }
  return "\n" + FormatTable(rows);
}

std::string FormatPlugins(JsonView plugins) {
  if (plugins.Elements().empty()) return "No plugin is enabled.\n";
  std::vector<Row> rows = {{"PLUGIN", "VERSION", "STATE", "ISOLATION", "RESTARTS", "CONTROLLER",
                            "QUEUED", "ACTIVE", "RECONCILES", "ERRORS", "CPU", "MEMORY", "CACHES"}};
  for (const JsonView plugin : plugins.Elements()) {
    Row identity;
    for (const char* key : {"name", "version", "state", "isolation", "restarts"}) {
      identity.push_back(plugin[key].PlainText());
    }
    const size_t first = rows.size();
    if (plugin["controllers"].Elements().empty()) rows.push_back(identity);
    for (const JsonView controller : plugin["controllers"].Elements()) {
      Row& row = rows.emplace_back(identity);
      for (const char* key : {"name", "queueDepth", "activeWorkers", "reconciles", "errors"}) {
        row.push_back(controller[key].PlainText());
      }
    }
    const auto cpu = plugin["cpuSeconds"].Number();
    const Row usage = {cpu ? fmt::format("{:.2f}s", *cpu) : "", Size(plugin["residentBytes"]),
                       Size(plugin["cacheBytes"])};
    rows[first].resize(rows.front().size() - usage.size());
    rows[first].insert(rows[first].end(), usage.begin(), usage.end());
  }
  return FormatTable(rows);
}

std::string FormatShards(JsonView status) {
  std::vector<Row> rows = {{"PLUGIN", "SHARDS", "HOLDER"}};
  for (const JsonView plugin : status["plugins"].Elements()) {
    std::map<std::string, std::vector<std::string>> by_holder;
    int shard = 0;
    for (const std::string& holder : PlainTexts(plugin["shards"]["holders"])) {
      by_holder[holder].push_back(std::to_string(shard++));
    }
    for (const auto& [holder, shards] : by_holder) {
      const bool here = status["election"]["identity"].IsString(holder);
      rows.push_back({plugin["name"].String(), base::Join(shards, ","),
                      holder.empty() ? "nobody" : holder + (here ? " (this host)" : "")});
    }
  }
  return rows.size() == 1 ? "" : "\n" + FormatTable(rows);
}

void AddKeyNotes(JsonView controller, std::vector<std::string>& notes) {
  const std::string name = controller["name"].String();
  std::vector<std::string> retried;
  std::int64_t unlisted = controller["failingKeyCount"].Int().value_or(0);
  for (const JsonView failing : controller["failingKeys"].Elements()) {
    const std::string key = failing["key"].String();
    if (failing["terminal"].IsTrue()) {
      notes.push_back(
          fmt::format("{} failed, and is not retried: {}", key, failing["message"].String()));
    } else {
      retried.push_back(fmt::format("{} ({}x)", key, failing["failures"].text()));
    }
    --unlisted;
  }
  if (!retried.empty()) notes.push_back("keeps failing: " + base::Join(retried));
  if (unlisted > 0) notes.push_back(fmt::format("at least {} more keys have failed", unlisted));
  for (const JsonView slowed : controller["slowedKeys"].Elements()) {
    notes.push_back(fmt::format("{} is slowed, because it writes {} in a loop",
                                slowed["key"].String(), slowed["object"].String()));
  }
  // An older host does not name the keys.
  if (const JsonView longest = controller["longestRunningSeconds"];
      !controller["runningKeys"].exists() && longest.Number() >= kSlowReconcileSeconds) {
    notes.push_back(fmt::format("a reconcile of {} began {} and still runs", name, Ago(longest)));
  }
  for (const JsonView running : controller["runningKeys"].Elements()) {
    if (running["seconds"].Number() < kSlowReconcileSeconds) continue;
    notes.push_back(fmt::format("a reconcile of {} began {} and still runs, for {}", name,
                                Ago(running["seconds"]), running["key"].String()));
  }
}

void AddControllerNotes(JsonView controller, bool running, std::vector<std::string>& notes) {
  const std::string name = controller["name"].String();
  if (const JsonView error = controller["lastError"]; error.is_object()) {
    notes.push_back(fmt::format("last error of {}, {}, for {}: {}", name, Ago(error["secondsAgo"]),
                                error["key"].String(), error["message"].String()));
  }
  AddKeyNotes(controller, notes);
  if (controller["tombstones"].Int() > 0) {
    notes.push_back(
        fmt::format("deleted objects that wait for {}: {}", name, controller["tombstones"].text()));
  }
  const auto is_zero = [&](const char* key) { return controller[key].Int() == 0; };
  if (running && is_zero("reconciles") && is_zero("queueDepth") && is_zero("activeWorkers")) {
    notes.push_back(name + " has had nothing to do: no object has queued a key for it");
  }
}

std::string SelectorsOf(JsonView cache) {
  std::vector<std::string> selectors = {cache["labelSelector"].String(),
                                        cache["fieldSelector"].String()};
  std::erase(selectors, "");
  return base::Join(selectors, ",");
}

std::string ResourceOf(JsonView cache) {
  const std::string group = cache["group"].String();
  return cache["resource"].String() + (group.empty() ? "" : "." + group);
}

void AddCacheNotes(JsonView cache, const std::string& shown, std::vector<std::string>& notes) {
  const std::string problem = cache["problem"].String();
  if (!problem.empty() && shown.find(problem) == std::string::npos) {
    notes.push_back(fmt::format("its cache of {}: {}", ResourceOf(cache), problem));
  } else if (cache["synced"].IsTrue() && cache["objects"].Int() == 0) {
    const std::string name_space = cache["namespace"].String();
    const std::string selectors = SelectorsOf(cache);
    notes.push_back(fmt::format("there are no {}{}{}", ResourceOf(cache),
                                name_space.empty() ? "" : " in namespace " + name_space,
                                selectors.empty() ? "" : " with " + selectors));
  }
}

// Every known reason why the plugin may be doing less than expected.
std::vector<std::string> NotesOn(JsonView plugin, JsonView status) {
  std::vector<std::string> notes;
  const std::string message = plugin["message"].String();
  if (!message.empty()) notes.push_back(message);
  if (const JsonView pending = plugin["pendingUpgrade"]; pending.is_object()) {
    const std::string version = pending["version"].String();
    notes.push_back(fmt::format("an upgrade{} is pending: {}",
                                version == "unknown" ? "" : " to version " + version,
                                pending["cause"].String()));
  }
  for (const std::string& permission : PlainTexts(plugin["missingPermissions"])) {
    notes.push_back("missing permission: " + permission);
  }
  const JsonView shards = plugin["shards"];
  if (!shards["message"].String().empty()) notes.push_back(shards["message"].String());
  if (plugin["state"].IsString("standby")) {
    notes.emplace_back(shards.exists() ? "this host holds none of its shards"
                                       : "only the leader reconciles");
  }
  if (plugin["state"].IsString("paused")) notes.emplace_back("its keys wait for `davit resume`");
  if (plugin["dryRun"].IsTrue()) {
    notes.emplace_back("dry run: its writes are logged, and not made");
    for (const JsonView webhook : status["webhooks"]["items"].Elements()) {
      if (webhook["plugin"].text() != plugin["name"].text()) continue;
      notes.emplace_back("dry run: its admission webhooks admit every request unchanged");
      break;
    }
  }
  for (const JsonView controller : plugin["controllers"].Elements()) {
    const bool has_all_keys = shards["count"].Int() <= 1;
    AddControllerNotes(controller, has_all_keys && plugin["state"].IsString("running"), notes);
  }
  for (const JsonView cache : status["caches"].Elements()) {
    if (std::ranges::count(PlainTexts(cache["plugins"]), plugin["name"].String()) != 0) {
      AddCacheNotes(cache, message, notes);
    }
  }
  return notes;
}

std::string FormatNotes(JsonView status) {
  std::string text;
  for (const JsonView plugin : status["plugins"].Elements()) {
    const std::vector<std::string> notes = NotesOn(plugin, status);
    if (notes.empty()) continue;
    text += fmt::format("\n{} ({})\n", base::Printable(plugin["name"].String()),
                        base::Printable(plugin["state"].String()));
    for (const std::string& note : notes) text += fmt::format("  {}\n", base::Printable(note));
  }
  return text;
}

std::string FormatCaches(JsonView caches) {
  if (caches.Elements().empty()) return "";
  std::vector<Row> rows = {{"CACHE", "NAMESPACE", "SELECTOR", "SYNCED", "OBJECTS", "SIZE",
                            "LAST CONTACT", "USED BY", "ENCODING"}};
  for (const JsonView cache : caches.Elements()) {
    const std::string cause = cache["jsonCause"].String();
    rows.push_back({ResourceOf(cache), cache["namespace"].String(), SelectorsOf(cache),
                    cache["synced"].IsTrue() ? "yes" : "no", cache["objects"].PlainText(),
                    Size(cache["bytes"]), Ago(cache["lastContactSeconds"]),
                    base::Join(PlainTexts(cache["plugins"]), ","),
                    cache["encoding"].String() + (cause.empty() ? "" : ": " + cause)});
  }
  return "\n" + FormatTable(rows);
}

}  // namespace

int Status(const StatusArguments& arguments) {
  const std::string reply = Fetch(arguments.endpoint, "/status");
  const auto status = JsonView::Trusted(reply);
  PrintReply(arguments.endpoint, status, arguments.output == "json",
             FormatHost(status) + "\n" + FormatPlugins(status["plugins"]) + FormatShards(status) +
                 FormatNotes(status) + FormatWebhooks(status["webhooks"]["items"]) +
                 FormatCaches(status["caches"]),
             "status");
  return 0;
}

}  // namespace davit::cli

#include <fmt/core.h>

#include <map>

#include "host/base/text.h"
#include "host/cli/commands.h"
#include "host/cli/fetch.h"
#include "host/cli/output.h"
#include "host/net/url.h"

namespace davit::cli {
namespace {

using json::JsonView;
using Meanings = std::map<std::string, std::string>;

std::string MeaningOf(JsonView word, const Meanings& meanings) {
  const auto found = meanings.find(word.String());
  return found != meanings.end() ? found->second : word.String();
}

// To the second, in UTC.
std::string ShortTime(JsonView time) {
  const std::string text = time.String();
  return text.substr(0, text.find('.')) + "Z";
}

std::string Span(JsonView seconds) {
  const double span = seconds.Number().value_or(0);
  return span < 1 ? fmt::format("{:.1f}ms", span * 1000) : fmt::format("{:.1f}s", span);
}

std::string DescribeState(JsonView reply) {
  if (reply["state"].IsString("queued") && reply["shard"].exists() &&
      !reply["shard"]["held"].IsTrue()) {
    return "queued here only in case this host gets its shard";
  }
  const std::string until = ShortTime(reply["until"]);
  const std::string in_queue =
      MeaningOf(reply["queueState"],
                {{"idle", "idle: nothing has queued it"},
                 {"failed", "failed for good: it is not retried until something queues it"},
                 {"scheduled", "scheduled to run again at " + until},
                 {"backing-off", "backing off until " + until},
                 {"slowed", "slowed until " + until + ", because it writes in a loop"}});
  return reply["state"].IsString("paused") ? "paused with its plugin, and " + in_queue : in_queue;
}

std::string DescribeWatch(JsonView watch) {
  std::string text = watch["resource"].String();
  const auto add = [&](const char* words, const std::string& value) {
    if (!value.empty()) text += words + value;
  };
  add(" in ", base::Join(PlainTexts(watch["namespaces"])));
  add(" with the labels ", watch["labelSelector"].String());
  add(" with the fields ", watch["fieldSelector"].String());
  add(", for names that begin with ", base::Join(PlainTexts(watch["namePrefixes"]), " or "));
  return watch["synced"].IsTrue() ? text : text + " (not synced)";
}

std::string FormatKey(JsonView reply) {
  const std::string message = reply["pluginMessage"].String();
  std::vector<Row> rows = {
      {"Plugin:", fmt::format("{} ({}{}{})", reply["plugin"].String(),
                              reply["pluginState"].String(), message.empty() ? "" : ": ", message)},
      {"Key:", reply["key"].String()},
      {"State:", DescribeState(reply)}};
  if (const JsonView shard = reply["shard"]; shard.exists()) {
    const std::string holder = shard["held"].IsTrue() ? "this host" : shard["holder"].String();
    rows.push_back({"Shard:", fmt::format("{} (of 0 to {}), held by {}", shard["index"].text(),
                                          shard["count"].Int().value_or(1) - 1,
                                          holder.empty() ? "nobody" : holder)});
  }
  const bool cached = reply["cached"].IsTrue();
  if (!cached)
    rows.push_back(
        {"Cached:", "no; keys are usually NAMESPACE/NAME, or NAME for a cluster-scoped object"});
  for (const JsonView watch : reply["watches"].Elements()) {
    if (cached && !watch["cached"].IsTrue()) continue;
    rows.push_back({cached ? "Cached in:" : "Watched:", DescribeWatch(watch)});
  }
  return FormatTable(rows);
}

std::string ListFields(JsonView fields) {
  return fields.Elements().empty() ? "" : ": " + base::Join(PlainTexts(fields));
}

void AddTrigger(JsonView trigger, std::vector<Row>& rows) {
  if (!trigger["reason"].IsString("event") || trigger["events"].Elements().empty()) {
    rows.push_back(
        {"woken by",
         MeaningOf(trigger["reason"], {{"event", "a watch event, whose details were not kept"},
                                       {"initial-list", "the initial list of a cache"},
                                       {"resync", "a resync"},
                                       {"leading", "the start of a term"},
                                       {"requeue", "a requeue that its last reconcile asked for"},
                                       {"interrupted", "the interruption of its last reconcile"},
                                       {"retry", "a retry"},
                                       {"plugin", "the plugin's own call of Enqueue"},
                                       {"command", "the command davit reconcile"}})});
  }
  for (const JsonView event : trigger["events"].Elements()) {
    const bool unseen = event["type"].IsString("update") && event["fields"].Elements().empty();
    rows.push_back(
        {"woken by", fmt::format("{} of {} {}{}", event["type"].String(),
                                 event["resource"].String(), event["object"].String(),
                                 unseen ? ", in no cached field" : ListFields(event["fields"]))});
  }
  if (trigger["moreEvents"].Int() > 0) {
    rows.push_back({"woken by", fmt::format("{} more events", trigger["moreEvents"].text())});
  }
}

std::string FormatReconcile(JsonView record) {
  std::vector<Row> rows;
  AddTrigger(record["trigger"], rows);
  for (const JsonView write : record["writes"].Elements()) {
    std::string outcome;
    if (write["code"].Int() > 0) outcome = fmt::format(" ({})", write["code"].text());
    if (write["dryRun"].exists()) outcome = fmt::format(" (dry run: {})", write["dryRun"].String());
    rows.push_back(
        {write["verb"].String(), write["target"].String() + outcome + ListFields(write["fields"])});
  }
  if (record["moreWrites"].Int() > 0)
    rows.push_back({"and", fmt::format("{} more writes", record["moreWrites"].text())});
  if (const std::string message = record["message"].String(); !message.empty())
    rows.push_back({"error", message});
  const std::string heading = fmt::format(
      "{}  {} in {}: waited {}, ran {}{}", ShortTime(record["time"]), record["result"].String(),
      record["controller"].String(), Span(record["waitedSeconds"]), Span(record["ranSeconds"]),
      record["writes"].Elements().empty() ? ", wrote nothing" : "");
  return "\n" + base::Printable(heading) + "\n" + FormatTable(rows, "  ");
}

}  // namespace

int Explain(const ExplainArguments& arguments) {
  const std::string body =
      Fetch(arguments.endpoint,
            fmt::format("/explain?plugin={}&key={}", net::PercentEncode(arguments.plugin),
                        net::PercentEncode(arguments.key)));
  const auto reply = JsonView::Trusted(body);
  std::string text = FormatKey(reply);
  for (const JsonView record : reply["history"].Elements()) text += FormatReconcile(record);
  if (reply["history"].Elements().empty())
    text += "\nThis host remembers no reconcile of that key.\n";
  PrintReply(arguments.endpoint, reply, arguments.output == "json", text,
             fmt::format("explain {} '{}'", arguments.plugin, arguments.key));
  return 0;
}

}  // namespace davit::cli

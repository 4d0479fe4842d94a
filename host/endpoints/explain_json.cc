#include <algorithm>
#include <array>
#include <cmath>

#include "davit/times.h"
#include "host/endpoints/snapshot.h"

namespace davit::endpoints {
namespace {

double ToMicrosecond(base::Duration duration) {
  return std::round(base::Seconds(duration) * 1e6) / 1e6;
}

std::string WallTime(const Snapshot& snapshot, base::TimePoint time) {
  return FormatMicroTime(std::chrono::floor<Time::duration>(snapshot.wall_now) +
                         std::chrono::floor<Time::duration>(time - snapshot.now));
}

std::string_view NameOf(plugin::KeyStatus::State state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"idle", "failed", "scheduled", "backing-off", "slowed", "queued", "running"});
  return kNames.at(static_cast<size_t>(state));
}

void WriteWatch(json::JsonWriter& json, const plugin::Explanation::InWatch& watch) {
  const auto& [resource, name_space, labels, fields] = watch.spec.key;
  std::vector<std::string> namespaces = watch.spec.namespaces;
  if (namespaces.empty() && !name_space.empty()) namespaces.push_back(name_space);
  std::vector<std::string> name_prefixes;
  for (const plugin::TriggerSpec& trigger : watch.spec.triggers) {
    if (!trigger.name_prefix.empty()) name_prefixes.push_back(trigger.name_prefix);
  }
  json.BeginObject().Member("resource", resource.FullName()).ArrayMember("namespaces", namespaces);
  json.Member("labelSelector", labels.ToString()).Member("fieldSelector", fields.ToString());
  json.ArrayMember("namePrefixes", name_prefixes);
  json.Member("synced", watch.synced).Member("cached", watch.cached).EndObject();
}

void WriteTrigger(json::JsonWriter& json, const plugin::Trigger& trigger) {
  json.BeginObject().Member("reason", plugin::NameOf(trigger.reason)).Key("events").BeginArray();
  for (const plugin::WatchEventPtr& event : trigger.events) {
    json.BeginObject().Member("type", plugin::NameOf(event->type));
    json.Member("resource", event->resource).Member("object", event->object);
    json.ArrayMember("fields", event->fields).EndObject();
  }
  json.EndArray().Member("moreEvents", trigger.more_events).EndObject();
}

void WriteRecord(json::JsonWriter& json, const plugin::ReconcileRecord& record,
                 const Snapshot& snapshot) {
  json.BeginObject().Member("controller", record.controller);
  json.Member("time", WallTime(snapshot, record.began));
  WriteTrigger(json.Key("trigger"), record.trigger);
  json.Member("waitedSeconds", ToMicrosecond(record.waited))
      .Member("ranSeconds", ToMicrosecond(record.ran));
  json.Member("result", record.result).Member("message", record.message).Key("writes").BeginArray();
  for (const plugin::WriteRecord& write : record.writes) {
    json.BeginObject().Member("verb", write.verb).Member("target", write.target);
    json.ArrayMember("fields", write.fields).Member("code", write.code);
    if (!write.dry_run.empty()) json.Member("dryRun", write.dry_run);
    json.EndObject();
  }
  json.EndArray().Member("moreWrites", record.more_writes).EndObject();
}

}  // namespace

std::string ExplainJson(const Snapshot& snapshot, const PluginSnapshot& plugin,
                        const std::string& key, const plugin::Explanation& explanation) {
  const std::string_view in_queue = NameOf(explanation.status.state);
  const bool paused = plugin.status.state == reload::PluginState::kPaused;
  json::JsonWriter json;
  json.BeginObject().Member("plugin", plugin.loaded->config.options.name).Member("key", key);
  json.Member("state", paused ? "paused" : in_queue).Member("queueState", in_queue);
  if (const auto until = explanation.status.until) json.Member("until", WallTime(snapshot, *until));
  json.Member("pluginState", reload::StateName(plugin.status.state));
  json.Member("pluginMessage", plugin.status.message);
  WriteLeader(json, snapshot);
  if (const auto* const shards = snapshot.ShardsOf(plugin);
      shards != nullptr && shards->count > 0) {
    const size_t shard = base::ShardOf(key, shards->count);
    json.Key("shard").BeginObject().Member("index", shard).Member("count", shards->count);
    json.Member("held", shards->held[shard]).Member("holder", shards->holders[shard]).EndObject();
  }
  json.Member("cached", std::ranges::count(explanation.watches, true,
                                           &plugin::Explanation::InWatch::cached) != 0);
  json.Key("watches").BeginArray();
  for (const auto& watch : explanation.watches) WriteWatch(json, watch);
  json.EndArray().Key("history").BeginArray();
  for (const auto& record : explanation.history) WriteRecord(json, record, snapshot);
  return json.EndArray().EndObject().Take() + "\n";
}

}  // namespace davit::endpoints

#include <algorithm>
#include <cmath>

#include "host/base/version.h"
#include "host/endpoints/snapshot.h"
#include "host/json/json_writer.h"

namespace davit::endpoints {
namespace {

double Age(base::Duration age) { return std::round(base::Seconds(age) * 1000) / 1000; }

void WriteController(json::JsonWriter& json, const plugin::ControllerStatus& status,
                     base::TimePoint now) {
  json.BeginObject().Member("name", status.name);
  json.Member("queueDepth", status.queue.high_depth + status.queue.low_depth);
  json.Member("activeWorkers", status.queue.running);
  json.Member("longestRunningSeconds", Age(status.queue.longest_running));
  json.Member("reconciles", status.reconciles).Member("errors", status.errors);
  json.Member("tombstones", status.tombstones);
  if (const auto& error = status.last_error) {
    json.Key("lastError").BeginObject().Member("key", error->key).Member("message", error->message);
    json.Member("secondsAgo", Age(std::max(now - error->time, base::Duration()))).EndObject();
  }
  json.Member("failingKeyCount", status.failing_key_count).Key("failingKeys").BeginArray();
  for (const plugin::FailingKey& failing : status.failing_keys) {
    json.BeginObject().Member("key", failing.key).Member("failures", failing.failures);
    json.Member("terminal", failing.terminal).Member("message", failing.message).EndObject();
  }
  json.EndArray().Key("slowedKeys").BeginArray();
  for (const plugin::SlowedKey& slowed : status.slowed_keys) {
    json.BeginObject().Member("key", slowed.key).Member("object", slowed.object).EndObject();
  }
  json.EndArray().Key("runningKeys").BeginArray();
  for (const auto& [key, since] : status.running_keys) {
    json.BeginObject().Member("key", key);
    json.Member("seconds", Age(std::max(now - since, base::Duration()))).EndObject();
  }
  json.EndArray().EndObject();
}

void WritePlugin(json::JsonWriter& json, const PluginSnapshot& snapshot, base::TimePoint now) {
  const plugin::InstanceContext& context = snapshot.entry.instance->context();
  const plugin::PluginBinary& binary = *snapshot.entry.plugin->binary;
  json.BeginObject().Member("name", context.options.name);
  json.Member("version", context.manifest.version)
      .Member("state", reload::StateName(snapshot.status.state));
  json.Member("isolation", IsolationName(context.options.isolation));
  json.Member("message", snapshot.status.message).Member("dryRun", context.options.dry_run);
  json.Member("file", binary.path).Member("sha256", binary.sha256);
  json.Member("restarts", static_cast<std::uint64_t>(context.telemetry.restarts.Value()));
  json.ArrayMember("missingPermissions", snapshot.missing_permissions);
  if (const auto& pending = snapshot.entry.pending_upgrade) {
    json.Key("pendingUpgrade").BeginObject().Member("version", pending->version);
    json.Member("cause", pending->cause).EndObject();
  }
  json.Key("controllers").BeginArray();
  for (const auto& controller : context.retained.controllers) {
    WriteController(json, controller->status(), now);
  }
  json.EndArray().EndObject();
}

void WriteCache(json::JsonWriter& json, const cache::InformerStatus& cache,
                std::chrono::system_clock::time_point now) {
  const auto& [resource, name_space, labels, fields] = cache.key;
  json.BeginObject().Member("resource", resource.plural).Member("group", resource.group);
  json.Member("namespace", name_space).Member("labelSelector", labels.ToString());
  json.Member("fieldSelector", fields.ToString());
  json.Member("objects", cache.objects).Member("bytes", cache.bytes);
  json.ArrayMember("plugins", cache.subscribers);
  json.Member("synced", cache.synced).Member("lists", cache.counters.lists);
  if (cache.last_contact) {
    json.Member("lastContactSeconds", Age(std::max(now - *cache.last_contact, base::Duration())));
  }
  json.Member("problem", cache.problem).EndObject();
}

}  // namespace

std::string StatusJson(const Snapshot& snapshot) {
  json::JsonWriter json;
  json.BeginObject().Member("version", base::Version()).Member("leader", snapshot.leader);
  json.Member("dryRun", snapshot.dry_run).Member("server", snapshot.server);

  const election::LeaderStatus election_status =
      snapshot.election.value_or(election::LeaderStatus());
  json.Key("election").BeginObject().Member("enabled", snapshot.election.has_value());
  json.Member("lease", snapshot.lease).Member("identity", election_status.identity);
  json.Member("holder", election_status.holder)
      .Member("problem", election_status.problem)
      .EndObject();

  const ReloadStatus& reload = snapshot.reload;
  json.Key("reload").BeginObject().Member("successful", reload.successful());
  json.Member("pending", reload.pending);
  json.Member("message", reload.refusal).Member("attempts", reload.attempts);
  json.EndObject().Key("plugins").BeginArray();
  for (const PluginSnapshot& plugin : snapshot.plugins) WritePlugin(json, plugin, snapshot.now);
  json.EndArray().Key("caches").BeginArray();
  for (const cache::InformerStatus& cache : snapshot.caches)
    WriteCache(json, cache, snapshot.wall_now);
  return json.EndArray().EndObject().Take() + "\n";
}

}  // namespace davit::endpoints

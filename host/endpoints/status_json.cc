#include <algorithm>
#include <cmath>

#include "davit/times.h"
#include "host/base/version.h"
#include "host/endpoints/snapshot.h"
#include "host/json/json_writer.h"

namespace davit::endpoints {
namespace {

double Age(base::Duration age) {
  return std::round(std::max(base::Seconds(age), 0.0) * 1000) / 1000;
}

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
    json.Member("secondsAgo", Age(now - error->time)).EndObject();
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
    json.Member("seconds", Age(now - since)).EndObject();
  }
  json.EndArray().EndObject();
}

void WriteShards(json::JsonWriter& json, const shards::PluginStatus& shards) {
  json.BeginObject().Member("count", shards.count).Key("held").BeginArray();
  for (size_t shard = 0; shard < shards.held.size(); ++shard) {
    if (shards.held[shard]) json.Value(shard);
  }
  json.EndArray().ArrayMember("holders", shards.holders);
  json.Member("message", shards.message).EndObject();
}

void WritePlugin(json::JsonWriter& json, const PluginSnapshot& snapshot, const Snapshot& host) {
  const plugin::Options& options = snapshot.loaded->config.options;
  const plugin::PluginBinary& binary = *snapshot.loaded->binary;
  json.BeginObject().Member("name", options.name);
  json.Member("version", snapshot.loaded->manifest.version)
      .Member("state", reload::StateName(snapshot.status.state));
  json.Member("ready", snapshot.status.ready());
  json.Member("isolation", IsolationName(options.isolation));
  json.Member("message", snapshot.status.message).Member("dryRun", options.dry_run);
  json.Member("file", binary.path).Member("sha256", binary.sha256);
  json.Member("restarts", snapshot.restarts).Member("serviceAccount", options.service_account);
  json.Member("cpuSeconds", Age(snapshot.usage.cpu));
  if (const auto bytes = snapshot.usage.resident_bytes) json.Member("residentBytes", *bytes);
  json.Member("cacheBytes", host.CacheBytesOf(options.name));
  json.ArrayMember("missingPermissions", snapshot.missing_permissions);
  if (const auto& pending = snapshot.pending_upgrade) {
    json.Key("pendingUpgrade").BeginObject().Member("version", pending->version);
    json.Member("cause", pending->cause).EndObject();
  }
  if (const auto* const shards = host.ShardsOf(snapshot)) WriteShards(json.Key("shards"), *shards);
  json.Key("controllers").BeginArray();
  for (const auto& controller : snapshot.controllers) WriteController(json, controller, host.now);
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
    json.Member("lastContactSeconds", Age(now - *cache.last_contact));
  }
  json.Member("encoding", cache.protobuf ? "protobuf" : "json")
      .Member("jsonCause", cache.json_cause);
  json.Member("problem", cache.problem).EndObject();
}

void WriteWebhooks(json::JsonWriter& json, const webhooks::Status& status) {
  json.BeginObject().Member("address", status.address).Member("url", status.origin);
  json.Member("serving", status.not_serving.empty()).Member("message", status.not_serving);
  if (status.certificate_expiry) {
    json.Member("certificateExpiry", FormatTime(*status.certificate_expiry));
  }
  json.ArrayMember("problems", status.problems).Key("items").BeginArray();
  for (const webhooks::WebhookStatus& webhook : status.webhooks) {
    json.BeginObject().Member("plugin", webhook.plugin).Member("path", webhook.path);
    json.Member("registered", webhook.registered).Member("message", webhook.message).EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace

void WriteLeader(json::JsonWriter& json, const Snapshot& snapshot) {
  json.Member("leader", snapshot.leader);
  const auto leader = snapshot.election.value_or(election::LeaderStatus());
  json.Key("election").BeginObject().Member("enabled", snapshot.election.has_value());
  json.Member("lease", snapshot.lease).Member("identity", leader.identity);
  json.Member("holder", leader.holder).Member("problem", leader.problem);
  if (!snapshot.shards.plugins.empty()) json.Member("shardProblem", snapshot.shards.problem);
  json.EndObject();
}

std::string StatusJson(const Snapshot& snapshot) {
  json::JsonWriter json;
  json.BeginObject().Member("version", base::Version());
  json.Member("dryRun", snapshot.dry_run).Member("server", snapshot.server);
  json.Member("configSha256", snapshot.reload.config_sha256);

  WriteLeader(json, snapshot);
  if (snapshot.webhooks) WriteWebhooks(json.Key("webhooks"), *snapshot.webhooks);

  const ReloadStatus& reload = snapshot.reload;
  json.Key("reload").BeginObject().Member("successful", reload.successful());
  json.Member("pending", reload.pending);
  json.Member("message", reload.error).Member("attempts", reload.attempts);
  json.EndObject().Key("plugins").BeginArray();
  for (const PluginSnapshot& plugin : snapshot.plugins) WritePlugin(json, plugin, snapshot);
  json.EndArray().Key("caches").BeginArray();
  for (const cache::InformerStatus& cache : snapshot.caches)
    WriteCache(json, cache, snapshot.wall_now);
  return json.EndArray().EndObject().Take() + "\n";
}

}  // namespace davit::endpoints

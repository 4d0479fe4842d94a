// For every built-in kind that the real server lists, protobuf gives the same cache as JSON.
#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <set>

#include "davit/testing/control_plane.h"
#include "davit/testing/eventually.h"
#include "davit/testing/scratch.h"
#include "davit/text.h"
#include "host/cache/reflector/list_watch.h"
#include "host/cache/reflector/sinks.h"
#include "host/cache/subscription.h"
#include "host/kube/connection.h"
#include "host/kube/discovery.h"
#include "host/schema/builtin.h"
#include "tests/e2e/protobuf/seeded.h"

namespace davit::test {
namespace {

constexpr int kObjectsOfEachKind = 4;
constexpr int kProjectionsOfEachKind = 6;

// Each object's JSON, by its key and resource version.
using Objects = std::map<std::string, std::string>;

struct Read {
  Objects listed;
  Objects watched;
  cache::InformerStatus status;
};

class Collector final : public cache::Listener {
 public:
  void OnChange(const cache::Change& change, const std::string& /*kind*/) override {
    std::string scratch;
    objects[std::string(change.object->key()) + "@" + std::string(change.object->version())] =
        change.object->Json(scratch).text();
  }
  void OnStatusChanged() override {}

  Objects objects;
};

// A watch from version 0 begins with an event for each object.
class FirstEvents final : public wire::WatchDecoder {
 public:
  FirstEvents(const cache::Projection& projection, size_t count)
      : projection_(projection), count_(count) {}

  Objects objects;

 private:
  bool OnEvent(wire::WatchEventType type, json::JsonView object) override {
    const cache::ObjectMeta meta = cache::ObjectMeta::Of(object);
    if (type != wire::WatchEventType::kBookmark)
      projection_.Apply(object, objects[meta.key + "@" + meta.version]);
    return objects.size() < count_;
  }
  bool OnSkipped(wire::WatchEventType /*type*/, const wire::SkippedObject& /*object*/) override {
    return false;
  }

  const cache::Projection& projection_;
  const size_t count_;
};

std::string EtcdFolderOf(const kube::GroupVersionResource& resource) {
  static const std::map<std::string, std::string> kIrregular = {
      {"nodes", "minions"},
      {"services", "services/specs"},
      {"endpoints", "services/endpoints"},
      {"ingresses", "ingress"},
      {"replicationcontrollers", "controllers"}};
  const auto found = kIrregular.find(resource.plural);
  return "/registry/" + (found != kIrregular.end() ? found->second : resource.plural);
}

// The server itself acts on these, so they must be valid. It has some of each, or gets them below.
bool IsActedOn(const std::string& plural) {
  return std::set<std::string>{"apiservices", "componentstatuses", "customresourcedefinitions",
                               "flowschemas", "ipaddresses",       "prioritylevelconfigurations",
                               "servicecidrs"}
      .contains(plural);
}

// A server whose objects went straight into etcd, since validation forbids setting every field.
class Stocked {
 public:
  Stocked() {
    observe::SetLogLevel(observe::LogLevel::kWarn);
    InstallCrd();
    for (const schema::Kind& kind : schema::BuiltinKinds()) {
      const auto listed =
          api->Send({.target = kube::Target(kind.resource, "").Query("limit", "1").str()}, {});
      if (listed->status == 404 || listed->status == 405) continue;
      kinds.push_back(kind);
    }
    Seeded seeded(1);
    for (const schema::Kind& kind : kinds) {
      for (int i = 0; i < kObjectsOfEachKind && !IsActedOn(kind.resource.plural); ++i) {
        Store(kind, "seeded-" + std::to_string(++stored_),
              seeded.Value(*kind.schema, 100 - 30 * i));
      }
    }
  }

  testing::ControlPlane cluster{
      {.audit = false, .api_server_flags = {"--runtime-config=api/all=true"}}};
  const std::shared_ptr<kube::Api> api =
      kube::Connection::Open({.kubeconfig = cluster.kubeconfig()})
          ->NewApi(std::make_shared<observe::MetricSet>());
  std::vector<schema::Kind> kinds;

 private:
  void InstallCrd() {
    Json crd = testing::SchemalessCrd("example.com", "Widget", "widgets");
    cluster.client().InstallCrd(crd.Set("spec.versions[0].schema.openAPIV3Schema", Json::Parse(R"({
        "type": "object", "properties": {
          "list": {"type": "array", "items": {"type": "number", "maximum": 1e18, "minimum": 0.00001}},
          "map": {"type": "object", "additionalProperties": {"type": "string", "enum": ["a", "b"]}},
          "open": {"type": "object", "additionalProperties": true, "default": {"a": [1, null]}}}})")));
  }

  void Store(const schema::Kind& kind, const std::string& name, Json object) const {
    const std::string name_space = kind.namespaced ? "default" : "";
    object.Merge({{"apiVersion", kind.resource.ApiVersion()}, {"kind", kind.kind}});
    object.Set("metadata.name", name)
        .Set("metadata.namespace", name_space)
        .Set("metadata.creationTimestamp", "2030-01-01T00:00:00Z");
    if (kind.kind == "DeviceTaintRule") object.Set("spec.taint.timeAdded", "2030-01-01T00:00:00Z");
    const std::string key = EtcdFolderOf(kind.resource) + "/" + cache::MakeKey(name_space, name);
    const Json put = {{"key", Base64Encode(key)}, {"value", Base64Encode(object.Dump())}};
    if (testing::HttpPost(cluster.etcd_url() + "/v3/kv/put", put.Dump()).status != 200) {
      throw std::runtime_error("etcd refuses " + key);
    }
  }

  int stored_ = 0;
};

class DifferenceTest : public ::testing::Test {
 protected:
  static Stocked& server() {
    static Stocked shared;
    return shared;
  }

  static Read ReadWith(const protobuf::Table* table, const schema::Kind& kind,
                       const cache::FieldSet& fields, bool watch) {
    const auto informer =
        std::make_shared<cache::Informer>(cache::WatchKey{kind.resource}, base::SystemClock());
    Collector collector;
    const cache::Subscription subscription(informer, {"test", fields}, collector);
    cache::ListWatch requests(*informer, *server().api, table);
    auto listing = requests.List(/*consistent=*/true, /*rewound=*/false, {});
    if (!listing) {
      ADD_FAILURE() << listing.error().message;
      return {};
    }
    informer->FinishList(std::move(*listing));
    FirstEvents events(informer->projection(), collector.objects.size());
    if (watch && !collector.objects.empty() && kind.resource.plural != "componentstatuses") {
      static_cast<void>(
          requests.Watch(informer->projection(), "0", std::chrono::seconds(20), {}, events));
      EXPECT_FALSE(events.objects.empty());
    }
    return {collector.objects, events.objects, informer->status()};
  }

  // Returns how many reads went back to JSON.
  static int CompareAll(const protobuf::Table& table) {
    int fallbacks = 0;
    Seeded seeded(2);
    EXPECT_GT(server().kinds.size(), 50);
    for (const schema::Kind& kind : server().kinds) {
      std::vector<cache::FieldSet> projections = {
          cache::FieldSet{cache::FieldPath()},
          cache::FieldSet{{"metadata"}, {"metadata", "managedFields"}}};
      while (projections.size() < kProjectionsOfEachKind)
        projections.push_back(seeded.Fields(*kind.schema));
      for (size_t i = 0; i < projections.size(); ++i) {
        SCOPED_TRACE(kind.FullName() + " " + ::testing::PrintToString(projections[i].paths()));
        const Read json = ReadWith(nullptr, kind, projections[i], /*watch=*/false);
        const Read decoded = ReadWith(&table, kind, projections[i], /*watch=*/i < 3);
        ExpectSame(json.listed, decoded.listed,
                   IsActedOn(kind.resource.plural) ? 0 : kObjectsOfEachKind);
        ExpectSame(json.listed, decoded.watched, 0);
        if (decoded.status.protobuf) continue;
        ++fallbacks;
        causes_.insert(kind.FullName() + ": " + decoded.status.json_cause);
      }
    }
    return fallbacks;
  }

  // The server changes a few of its own objects meanwhile.
  static void ExpectSame(const Objects& json, const Objects& decoded, int least) {
    int compared = 0;
    for (const auto& [id, text] : decoded) {
      const auto expected = json.find(id);
      if (expected == json.end()) continue;
      ++compared;
      const size_t at = std::ranges::mismatch(text, expected->second).in1 - text.begin();
      const size_t from = at - std::min<size_t>(at, 100);
      ASSERT_EQ(text.substr(from, 200), expected->second.substr(from, 200)) << id;
    }
    EXPECT_GE(compared, least);
  }

  inline static std::set<std::string> causes_;
};

TEST_F(DifferenceTest, EveryKindIsTheSameByteForByte) {
  causes_.clear();
  CompareAll(protobuf::Table(schema::BuiltinTableText()));
  EXPECT_THAT(causes_, ::testing::IsEmpty());
}

TEST_F(DifferenceTest, AnOlderTableLosesNoField) {
  const char* const file = std::getenv("DAVIT_OLDER_TABLE");
  // Without that of an older server, fields that came in later versions are taken out.
  const std::string text =
      file != nullptr
          ? testing::ReadFile(file)
          : std::regex_replace(
                std::string(schema::BuiltinTableText()),
                std::regex("\n \\d+ (hostnameOverride|observedGeneration|immutable) .*"), "");
  EXPECT_GT(CompareAll(protobuf::Table(text)), 0);
  EXPECT_THAT(causes_,
              ::testing::Contains(::testing::HasSubstr("PodSpec has a field with the number 41")));
}

}  // namespace
}  // namespace davit::test

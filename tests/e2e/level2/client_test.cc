// The SDK's client of level 2. Each test runs on a real server, and on the test kit's fake one.
#include <algorithm>
#include <memory>
#include <string>

#include "davit/testing/plugin_rig.h"
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

constexpr ConstResource kWidgets{"level2.example.com", "v1", "widgets", "Widget"};

// The parameter is an isolation, or "rig".
class ClientTest : public PuppetTest, public ::testing::WithParamInterface<std::string> {
 protected:
  ClientTest() {
    const Json settings = {{"namespace", ns()}};
    if (GetParam() == "rig") {
      rig_ = std::make_unique<testing::PluginRig>(
          testing::RigOptions{.path = CALLER, .config = settings});
      return;
    }
    const Json config = ConfigWith(
        {{{"name", "caller"}, {"path", CALLER}, {"isolation", GetParam()}, {"config", settings}}});
    client().InstallCrds(Davit({"crds"}, config).out);
    host_ = &StartHost({.config = config}, PrintedAccess(config, ns()));
  }

  // `call` is for caller_plugin.cc.
  Json Call(const Json& call) {
    const Json map =
        ConfigMap("call-" + std::to_string(++calls_)).With({{"data", {{"call", call.Dump()}}}});
    if (rig_) {
      rig_->Put(kConfigMaps, map);
      rig_->Settle();
      return Json::Parse(rig_->Get(kConfigMaps, Key::Of(map)).At("data.result").AsString());
    }
    client().Create(map);
    EXPECT_TRUE(Eventually([&] { return client().Get(map)["data"].Has("result"); }));
    return Json::Parse(client().Get(map).At("data.result").AsString());
  }

  Json Write(const char* verb, const char* name, const std::string& object,
             Json options = Json::Object()) {
    return Call(options.Merge({{"verb", verb}, {"name", name}}).Set("object", Json::Parse(object)));
  }

  Json Stored(const std::string& name) const {
    if (rig_) return rig_->Get(kWidgets, {ns(), name});
    return client().Find({"level2.example.com/v1", "Widget", ns(), name}).value_or(Json());
  }

  HostProcess* host_ = nullptr;

 private:
  std::unique_ptr<testing::PluginRig> rig_;
  int calls_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Server, ClientTest, ::testing::Values("none", "process", "rig"),
                         [](const auto& mode) { return mode.param; });

TEST_P(ClientTest, TheSchemaPrunesAndDefaults) {
  Write("create", "a", R"({"other": 1, "status": {"phase": "forged"}, "spec": {
      "size": 1, "ratio": 2, "note": null, "maybe": null, "port": "http", "unknown": 1,
      "parts": [{"name": "p", "unknown": 1}], "limits": {"cpu": {"max": 1, "unknown": 1}},
      "free": {"kept": {"deep": 1}, "closed": {"known": "k", "unknown": 1}}}})");

  const Json stored = Stored("a");
  EXPECT_FALSE(stored.Has("other"));
  EXPECT_FALSE(stored.Has("status"));
  EXPECT_EQ(stored["spec"], Json::Parse(R"({"size": 1, "ratio": 2, "mode": "off", "maybe": null,
      "port": "http", "parts": [{"name": "p", "count": 1}], "limits": {"cpu": {"max": 1}},
      "free": {"kept": {"deep": 1}, "closed": {"known": "k"}}})"));
}

TEST_P(ClientTest, ARefusalHasTheServersReasonAndCauses) {
  const Json refused =
      Write("create", "a", R"({"spec": {"mode": "up", "note": 1, "parts": [{"name": "p"}, {}]}})");

  EXPECT_EQ(refused["status"], DAVIT_INVALID);
  EXPECT_EQ(refused["code"], 422);
  EXPECT_EQ(refused["reason"], "Invalid");
  EXPECT_EQ(refused["causes"], (Json{{"spec.size", "FieldValueRequired"},
                                     {"spec.mode", "FieldValueNotSupported"},
                                     {"spec.note", "FieldValueTypeInvalid"},
                                     {"spec.parts[1].name", "FieldValueRequired"}}));
  EXPECT_EQ(Stored("a"), Json());

  Write("create", "b", R"({"spec": {"size": 1}})");
  EXPECT_EQ(Write("patch", "b", R"({"spec": {"size": null}})")["causes"],
            (Json{{"spec.size", "FieldValueRequired"}}));
  EXPECT_EQ(Write("create", "b", R"({"spec": {"size": 1}})")["reason"], "AlreadyExists");
}

TEST_P(ClientTest, StrictValidationRefusesWhatWouldBeDropped) {
  const std::string misspelt = R"({"spec": {"size": 2, "notes": "n"}})";
  const Json created = Write("create", "a", misspelt, {{"strict", true}});
  EXPECT_EQ(created["code"], 400);
  EXPECT_THAT(created["message"].AsString(), HasSubstr(R"(unknown field "spec.notes")"));

  ASSERT_TRUE(Write("create", "a", R"({"spec": {"size": 1}})", {{"strict", true}}).Has("value"));
  EXPECT_EQ(Write("patch", "a", misspelt, {{"strict", true}})["code"], 422);
  // An apply is always strict.
  EXPECT_THAT(Write("apply", "a", misspelt)["message"].AsString(),
              HasSubstr(".spec.notes: field not declared in schema"));
  EXPECT_EQ(Stored("a").At("spec.size"), 1);
}

TEST_P(ClientTest, ADryRunIsAnsweredButChangesNothing) {
  const Json dry_run = {{"dryRun", true}};
  EXPECT_EQ(
      Write("create", "a", R"({"spec": {"size": 1, "note": "n"}})", dry_run).At("value.spec.mode"),
      "off");
  EXPECT_EQ(Stored("a"), Json());
  EXPECT_EQ(Call({{"verb", "lookup"}, {"name", "n"}})["value"], Json::Array());

  const Json stored = Write("create", "a", R"({"spec": {"size": 1}})")["value"];
  EXPECT_EQ(Write("patch", "a", R"({"spec": {"size": 2}})", dry_run).At("value.spec.size"), 2);
  EXPECT_EQ(Write("delete", "a", "{}", dry_run)["value"], true);
  EXPECT_EQ(Write("delete", "a", "{}", {{"query", {{"dryRun", "All"}}}})["value"], true);
  EXPECT_EQ(Write("deletecollection", "", "{}", dry_run)["value"], Json::Array({"a"}));
  EXPECT_EQ(Stored("a"), stored);
}

TEST_P(ClientTest, ListsArePagedAndACollectionIsDeletedBySelector) {
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    Write("create", name,
          std::string(R"({"spec": {"size": 1}, "metadata": {"labels": {"id": ")") + name + "\"}}}");
  }

  EXPECT_EQ(Call({{"verb", "list"}})["value"], Json::Array({"a", "b", "c", "d", "e"}));
  if (host_ != nullptr) {
    EXPECT_EQ(std::ranges::count_if(RequestsOf(*host_, "list", "widgets"),
                                    [](const auto& list) { return list.uri.ends_with("limit=2"); }),
              3);
  }
  // The value is what the cache shows at once.
  EXPECT_EQ(Call({{"verb", "deletecollection"}, {"selector", "id in (a,c,d)"}})["value"],
            Json::Array({"b", "e"}));
  EXPECT_EQ(Call({{"verb", "list"}})["value"], Json::Array({"b", "e"}));
}

TEST_P(ClientTest, AnIndexFindsAnObjectOnceByAnyOfItsPaths) {
  Write("create", "a", R"({"spec": {"size": 1, "note": "x"}})");
  Write("create", "b",
        R"({"spec": {"size": 1, "note": "x", "parts": [{"name": "x"}, {"name": "y"}]}})");
  Write("create", "c", R"({"spec": {"size": 1, "parts": [{"name": "x"}]}})");
  Write("patch", "a", R"({"spec": {"note": "y"}})");

  EXPECT_EQ(Call({{"verb", "lookup"}, {"name", "x"}})["value"], Json::Array({"b", "c"}));
  EXPECT_EQ(Call({{"verb", "lookup"}, {"name", "y"}})["value"], Json::Array({"a", "b"}));
}

TEST_P(ClientTest, DiscoveryGivesAKindsResourceAndScope) {
  const auto discover = [&](Json what) { return Call(what.Set("verb", "discover")); };
  const auto found = [](const Json& value) { return Json{{"value", value}}; };

  EXPECT_EQ(discover({{"group", "apps"}, {"version", "v1"}, {"kind", "Deployment"}}),
            found("apps/v1 deployments Deployment"));
  EXPECT_EQ(discover({{"kind", "Node"}}), found("v1 nodes Node cluster"));
  EXPECT_EQ(discover({{"group", "level2.example.com"}, {"plural", "widgets"}}),
            found("level2.example.com/v1 widgets Widget"));
  EXPECT_EQ(discover({{"group", "apps"}, {"version", "v1"}, {"kind", "Scale"}}), found({}));
  EXPECT_EQ(discover({{"group", "absent.example.com"}, {"kind", "Widget"}}), found({}));
  EXPECT_EQ(discover({{"group", "../apis"}, {"kind", "Widget"}})["status"], DAVIT_BAD_REQUEST);
}

TEST_P(ClientTest, QueryParametersReachTheServerAsText) {
  const auto log = [&](const Json& query) {
    return Call({{"verb", "log"}, {"name", "web"}, {"query", query}});
  };
  EXPECT_THAT(log({{"follow", true}})["message"].AsString(), HasSubstr("may not have follow"));
  EXPECT_EQ(log({{"container", Json::Object()}})["status"], DAVIT_BAD_REQUEST);
  if (host_ == nullptr) return;  // The rig has no logs.

  const Json containers =
      Json::Array({{{"name", "app"}, {"image", "i"}}, {{"name", "proxy"}, {"image", "i"}}});
  client().Create(Ref("v1", "Pod", ns(), "web").With({{"spec", {{"containers", containers}}}}));
  EXPECT_THAT(log({})["message"].AsString(), HasSubstr("a container name must be specified"));
  EXPECT_THAT(log({{"container", "a&b=c"}})["message"].AsString(),
              HasSubstr("container a&b=c is not valid"));
  EXPECT_THAT(log({{"container", "app"}, {"tailLines", -1}})["message"].AsString(),
              HasSubstr("tailLines"));
  EXPECT_EQ(log({{"container", "app"}, {"tailLines", 10}})["value"], true);
}

using BareCallTest = LevelTwoTest;
DAVIT_TEST_IN_BOTH_MODES(BareCallTest);

TEST_P(BareCallTest, AMalformedOrUndeclaredCallChangesNothing) {
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"resource", "secrets"},
               {"namespace", ns()},
               {"verbs", Json::Array({"deletecollection"})}});
  Prepare("undeclared", DAVIT_OP_DELETE_COLLECTION, Target(""));
  Prepare("misspelt", DAVIT_OP_DELETE_COLLECTION,
          Target("", {{"selector", "a=b"}}).Set("resource", "secrets"));
  Prepare("named", DAVIT_OP_DELETE_COLLECTION, Target("one").Set("resource", "secrets"));
  Prepare("query", DAVIT_OP_DELETE_COLLECTION,
          Target("", {{"query", {{"labelselector", "a=b"}}}}).Set("resource", "secrets"));
  Prepare("dryrun", DAVIT_OP_DELETE, Target("dryrun", {{"dryrun", true}}));
  const HostProcess& host = Run({puppet_.Entry()});

  EXPECT_EQ(Trigger("undeclared")["status"], DAVIT_UNDECLARED);
  EXPECT_THAT(Trigger("misspelt").At("payload.message").AsString(),
              HasSubstr("selector is unknown"));
  EXPECT_EQ(Trigger("query")["status"], DAVIT_BAD_REQUEST);
  EXPECT_EQ(Trigger("named")["status"], DAVIT_BAD_REQUEST);
  EXPECT_THAT(Trigger("dryrun").At("payload.message").AsString(),
              HasSubstr(R"(did you mean "dryRun")"));
  EXPECT_TRUE(RequestsOf(host, "deletecollection").empty());
  EXPECT_TRUE(RequestsOf(host, "delete").empty());
}

TEST_P(BareCallTest, TheVerbBindLetsAPluginGrantARoleThatItLacks) {
  const Json rules = Json::Array({testing::Rule("", "secrets", {"get"})});
  const std::string rbac = "rbac.authorization.k8s.io";
  for (const std::string role : {"bound", "other"}) {
    client().Create(Ref(rbac + "/v1", "Role", ns(), role).With({{"rules", rules}}));
    const Json binding =
        Ref(rbac + "/v1", "RoleBinding", ns(), role)
            .With({{"roleRef", {{"apiGroup", rbac}, {"kind", "Role"}, {"name", role}}}});
    Prepare(role, DAVIT_OP_CREATE,
            {{"group", rbac},
             {"version", "v1"},
             {"resource", "rolebindings"},
             {"namespace", ns()},
             {"object", binding}});
  }
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"group", rbac}, {"resource", "rolebindings"}, {"verbs", Json::Array({"create"})}})
      .Append({{"group", rbac},
               {"resource", "roles"},
               {"names", Json::Array({"bound"})},
               {"verbs", Json::Array({"bind"})}});
  const Json config = ConfigWith({puppet_.Entry()});
  StartHost({.config = config}, PrintedAccess(config, ns()));

  EXPECT_EQ(Trigger("bound")["status"], DAVIT_OK);
  EXPECT_EQ(Trigger("other")["status"], DAVIT_FORBIDDEN);
}

}  // namespace
}  // namespace davit::test

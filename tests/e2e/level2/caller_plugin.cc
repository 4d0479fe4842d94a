// Makes the call that a ConfigMap describes in data.call, and writes the outcome to data.result.
#include <davit/davit.h>

#include <string>
#include <vector>

#include "widgets.yaml.h"

namespace {

using davit::Json;

constexpr davit::ConstResource kWidgets{"level2.example.com", "v1", "widgets", "Widget"};

Json Describe(const davit::Error& error) {
  Json causes = Json::Object();
  for (const davit::StatusCause& cause : error.causes()) {
    // The server repeats a wrong type in a cause with no field, about the checks that it skipped.
    if (!cause.field.empty() && cause.field != "<nil>") causes.Edit(cause.field) = cause.reason;
  }
  return {{"status", error.status()},
          {"code", error.http_code()},
          {"reason", error.reason()},
          {"message", error.what()},
          {"causes", causes}};
}

class Caller : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;

    void Declare(davit::Schema& schema) { schema.Add("namespace", ns, "Where to work."); }
  };

  Caller(davit::Setup& setup, const Settings& settings)
      : ns_(settings.ns),
        calls_(setup.AddWatch(davit::kConfigMaps).InNamespace(ns_)),
        widgets_(setup.AddWatch(kWidgets).InNamespace(ns_).Fields({}).IndexAny(
            "names", {"spec.note", "spec.parts[*].name"})) {
    setup.AddCrd(kWidgetsCrd);
    setup.AddController("calls", this, &Caller::Reconcile).For(calls_);
    setup.Allow(davit::kConfigMaps, {"patch"}, {.ns = ns_});
    setup.Allow(kWidgets,
                {"get", "create", "update", "patch", "apply", "delete", "deletecollection"},
                {.ns = ns_});
    setup.Allow(davit::kPods, {"get"}, {.ns = ns_, .subresource = "log"});
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto map = client.Get(calls_, request.key);
    if (!map || !map->At("data.result").IsNull()) return;
    const Json call = Json::Parse(map->At("data.call").AsString());
    Json result;
    try {
      result.Edit("value") = Run(client
                                     .With({.dry_run = call["dryRun"].AsBool(),
                                            .strict = call["strict"].AsBool(),
                                            .query = call["query"]})
                                     .ForAnyThread(),
                                 call);
    } catch (const davit::Error& error) {
      result = Describe(error);
    }
    client.Patch(*map, {{"data", {{"result", result.Dump()}}}});
  }

  [[nodiscard]] Json Run(const davit::Client& client, const Json& call) const {
    const Json& verb = call["verb"];
    const davit::Key key(ns_, call["name"].AsString());
    const Json widget = NewObject(kWidgets, key, call["object"]);
    const davit::LiveListOptions which{
        .ns = ns_, .label_selector = call["selector"].AsString(), .page_size = 2};
    if (verb == "create") return client.Create(kWidgets, widget).json();
    if (verb == "apply") return client.Apply(kWidgets, widget).json();
    if (verb == "patch") return client.Patch(kWidgets, key, call["object"]).json();
    if (verb == "delete") return client.Delete(kWidgets, key);
    if (verb == "log") return client.GetLive(davit::kPods, key, "log").has_value();
    if (verb == "discover") {
      const auto found = client.Discover({call["group"].AsString(), call["version"].AsString(),
                                          call["plural"].AsString(), call["kind"].AsString()});
      if (!found) return {};
      return found->api_version() + " " + found->plural + " " + found->kind +
             (found->scope == davit::Scope::kCluster ? " cluster" : "");
    }
    Json names = Json::Array();
    const auto note = [&](const davit::Object& object) { names.Append(object.name()); };
    if (verb == "list") client.ForEachLive(kWidgets, which, note);
    if (verb == "deletecollection") {
      client.DeleteCollection(kWidgets, which);
      for (const davit::Object& left : client.List(widgets_)) note(left);
    }
    if (verb == "lookup") {
      for (const davit::Object& found : client.Lookup(widgets_, "names", key.name)) note(found);
    }
    return names;
  }

  std::string ns_;
  davit::Watch calls_;
  davit::Watch widgets_;
};

}  // namespace

DAVIT_PLUGIN(Caller, "caller", "1", "Makes the calls that a test asks for.");

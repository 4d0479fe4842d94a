// Keeps a child for each ConfigMap with the label "parent", whose entry "child" is the child's
// JSON.
#include <davit/davit.h>

#include <string>

namespace {

class Keeper : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;
    davit::Resource child{"apps", "v1", "deployments", "Deployment"};

    void Declare(davit::Schema& schema) {
      schema.Add("namespace", ns, "Of parents and children.");
      schema.Add("group", child.group, "Of the children.");
      schema.Add("resource", child.plural, "Of the children.");
      schema.Add("kind", child.kind, "Of the children.");
    }
  };

  Keeper(davit::Setup& setup, const Settings& settings)
      : parents_(
            setup.AddWatch(davit::kConfigMaps).InNamespace(settings.ns).LabelSelector("parent")),
        children_(setup.AddWatch(settings.child).InNamespace(settings.ns)) {
    setup.Allow(settings.child, {"apply"});
    setup.AddController("parents", this, &Keeper::Reconcile).For(parents_).Owns(children_.watch());
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto parent = client.Get(parents_, request.key);
    if (!parent) return;
    const davit::Json content = davit::Json::Parse(parent->At("data.child").AsString());
    children_.Keep(client, *parent,
                   NewObject(children_.watch().resource(), {parent->ns(), "child"}, content));
    client.LogInfo("kept", {{"round", parent->At("data.round").json()}});
  }

  davit::Watch parents_;
  davit::Children children_;
};

}  // namespace

DAVIT_PLUGIN(Keeper, "keeper", "1", "Exercises Children.");

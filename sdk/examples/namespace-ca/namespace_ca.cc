// Keeps one ConfigMap, such as a CA bundle, in every Namespace.
#include <davit/davit.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace {

class NamespaceCa : public davit::Plugin {
 public:
  struct Settings {
    std::string name;
    std::map<std::string, std::string> data;

    void Declare(davit::Schema& schema) {
      schema.Add("name", name, "The ConfigMap's name.").Required();
      schema.Add("data", data, "The ConfigMap's entries. Any others are removed.").Required();
    }
  };

  NamespaceCa(davit::Setup& setup, const Settings& settings)
      : name_(settings.name),
        data_(davit::Json::ObjectOf(settings.data)),
        // Cache only a Namespace's identity, and ignore every update but the start of its deletion.
        namespaces_(setup.AddWatch(davit::kNamespaces).Fields({}).Changes({})),
        config_maps_(setup.AddWatch(davit::kConfigMaps)
                         .FieldSelector("metadata.name=" + name_)
                         .Fields({"data"})
                         .Changes({"data"})) {
    if (!davit::IsDnsSubdomain(name_)) {
      throw davit::InvalidSetting("name", "\"" + name_ + "\" is not a valid name for a ConfigMap");
    }
    // RBAC cannot limit a create by name.
    setup.Allow(davit::kConfigMaps, {"create"});
    setup.Allow(davit::kConfigMaps, {"patch"}, {.names = {name_}});
    setup.AllowShards();
    setup.AddController("namespace-ca", this, &NamespaceCa::Reconcile)
        .For(namespaces_)
        .Watches(config_maps_, davit::ToField("metadata.namespace", davit::Scope::kCluster));
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const davit::Key key(request.key.name, name_);
    const std::optional<davit::Object> config_map = client.Get(config_maps_, key);
    if (config_map && IsRight(*config_map)) return;

    const std::optional<davit::Object> ns = client.Get(namespaces_, request.key);
    if (!ns || ns->terminating()) return;
    if (config_map) {
      Repair(client, *config_map);
    } else {
      client.Create(davit::kConfigMaps, NewObject(davit::kConfigMaps, key, {{"data", data_}}));
    }
  }

  [[nodiscard]] bool IsRight(const davit::Object& config_map) const {
    return config_map["data"].members() == data_.members();
  }

  void Repair(const davit::Client& client, const davit::Object& config_map) const {
    davit::Json data = data_;
    for (const auto& [key, value] : config_map["data"].members()) {
      if (!data.Has(key)) data.Edit(key) = nullptr;
    }
    client.Patch(config_map, {{"data", std::move(data)}});
  }

  std::string name_;
  davit::Json data_;
  davit::Watch namespaces_;
  davit::Watch config_maps_;
};

}  // namespace

DAVIT_PLUGIN(NamespaceCa, "namespace-ca", "0.1.0", "Keeps a ConfigMap in every Namespace.");

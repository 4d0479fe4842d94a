// Keeps an annotation on labelled ConfigMaps equal to the number of their entries.
#include <davit/davit.h>

#include <string>

class KeyCounter : public davit::Plugin {
 public:
  explicit KeyCounter(davit::Setup& setup)
      : config_maps_(setup.AddWatch(davit::kConfigMaps)
                         .LabelSelector("davit.dev/example=my-plugin")
                         .Fields({"data", R"(metadata.annotations["davit.dev/keys"])"})) {
    setup.Allow(davit::kConfigMaps, {"patch"});
    setup.AddController("configmaps", this, &KeyCounter::Reconcile).For(config_maps_);
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto config_map = client.Get(config_maps_, request.key);
    if (!config_map) return;  // Deleted, or no longer labelled.

    const std::string keys = std::to_string((*config_map)["data"].size());
    if (config_map->Annotation("davit.dev/keys") == keys) return;
    client.Patch(*config_map, {{"metadata", {{"annotations", {{"davit.dev/keys", keys}}}}}});
  }

  davit::Watch config_maps_;
};

DAVIT_PLUGIN(KeyCounter, "my-plugin", "0.1.0", "Counts the entries of labelled ConfigMaps");

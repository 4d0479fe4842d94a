// Copies each ConfigMap's data.value into an annotation, and records each deleted one in a Secret.
// Every write carries its key, and the time just before it went to the gate.
#include <davit/davit.h>

#include <chrono>
#include <string>
#include <thread>

namespace {

class ShardProbe : public davit::Plugin {
 public:
  struct Settings {
    std::string name_space;

    void Declare(davit::Schema& schema) {
      schema.Add("namespace", name_space, "Where the ConfigMaps are.").Required();
    }
  };

  ShardProbe(davit::Setup& setup, const Settings& settings)
      : maps_(
            setup.AddWatch(davit::kConfigMaps).InNamespace(settings.name_space).Changes({"data"})) {
    setup.Allow(davit::kConfigMaps, {"patch"});
    setup.Allow(davit::kSecrets, {"apply"});
    setup.AllowShards();
    setup.AddController("probe", this, &ShardProbe::Reconcile).For(maps_).Tombstones(maps_);
  }

 private:
  static davit::Json Metadata(const davit::Request& request, const davit::Json& value) {
    // Deaf to cancellation, so that a fault often falls between the start and the write.
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    const davit::Json annotations = {{"key", request.key.ToString()},
                                     {"value", value},
                                     {"at", davit::FormatMicroTime(davit::Now())}};
    return {{"metadata", {{"annotations", annotations}}}};
  }

  void Reconcile(const davit::Client& client, const davit::Request& request) const {
    if (request.tombstone) {
      client.Apply(davit::kSecrets, NewObject(davit::kSecrets, request.key, Metadata(request, "")),
                   {.force = true});
    } else if (const auto map = client.Get(maps_, request.key)) {
      client.Patch(davit::kConfigMaps, request.key,
                   Metadata(request, map->At("data.value").AsString()));
    }
  }

  davit::Watch maps_;
};

}  // namespace

DAVIT_PLUGIN(ShardProbe, "shard-probe", "1.0.0", "Stamps its writes with their keys and times.");

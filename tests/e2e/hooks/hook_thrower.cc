// Throws twice for a ConfigMap, and then logs that it got through. data.value says what and where:
// "handler" and "reconcile" throw a standard exception there, and "error" the SDK's in a reconcile.
#include <davit/davit.h>

#include <optional>
#include <stdexcept>
#include <string>

namespace {

constexpr int kThrows = 2;

class HookThrower : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;

    void Declare(davit::Schema& schema) { schema.Add("namespace", ns, "Where to watch."); }
  };

  HookThrower(davit::Setup& setup, const Settings& settings)
      : maps_(setup.AddWatch(davit::kConfigMaps).InNamespace(settings.ns)),
        values_(setup, maps_,
                [](const davit::Object& map) { return map.At("data.value").AsString(); }) {
    values_.OnAdd([this](davit::Client& client, const std::string& value) {
      if (value != "handler") return;
      if (handler_throws_++ < kThrows) throw std::logic_error("a bug in the handler");
      client.LogInfo("the add got through");
    });
    setup.AddController("thrower", this, &HookThrower::Reconcile).For(maps_);
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const std::optional<davit::Object> map = client.Get(maps_, request.key);
    if (map && request.failures < kThrows) {
      const davit::Field value = map->At("data.value");
      if (value == "reconcile") throw std::logic_error("a bug in the reconcile");
      if (value == "error") throw davit::Unavailable("a service is down");
    }
    client.LogInfo("the reconcile got through");
  }

  davit::Watch maps_;
  davit::Informer<std::string> values_;
  int handler_throws_ = 0;
};

}  // namespace

DAVIT_PLUGIN(HookThrower, "hook-thrower", "1", "Throws from its hooks.");

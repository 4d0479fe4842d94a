// Appends a line to a file for each hook. A file, because the test kit's log is gone after Stop.
//
// Handlers and reconciles of one change run in either order, so the ConfigMap "work" is recorded
// only by reconciles, and the others only by handlers. The resync of a new term runs beside its
// reconciles, and is not recorded.
#include <davit/davit.h>

#include <fstream>
#include <string>
#include <utility>

namespace {

class HookJournal : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;
    std::string file;

    void Declare(davit::Schema& schema) {
      schema.Add("namespace", ns, "Where to watch.").Required();
      schema.Add("file", file, "Where to write.").Required();
    }
  };

  HookJournal(davit::Setup& setup, Settings settings) : settings_(std::move(settings)) {
    const davit::WatchBuilder maps = setup.AddWatch(davit::kConfigMaps).InNamespace(settings_.ns);
    maps.OnAdd([this](davit::Client&, const davit::Object& map) { Handle("add", map); });
    maps.OnChange([this](davit::Client&, const davit::Change& change) {
      if (change.old && !change.resync) Handle("update", change.object);
    });
    maps.OnDelete([this](davit::Client&, const davit::Object& map) { Handle("delete", map); });
    const auto reconcile = [this, maps](davit::Client& client, const davit::Request& request) {
      const auto map = client.Get(maps, request.key);
      if (map && map->name() == "work") Append("reconcile " + Describe(*map));
    };
    setup.AddController("journal", reconcile).For(maps);
  }

  void Start(davit::Client& /*client*/) override { Append("start"); }
  void OnLeading(davit::Client& /*client*/) override { Append("leading"); }
  void OnNotLeading(davit::Client& /*client*/) override { Append("not leading"); }
  void Stop(davit::Client& /*client*/) override { Append("stop"); }

 private:
  static std::string Describe(const davit::Object& map) {
    return map.name() + ":" + map.At("data.value").AsString();
  }

  void Handle(const std::string& change, const davit::Object& map) const {
    if (map.name() != "work") Append(change + " " + Describe(map));
  }

  void Append(const std::string& line) const {
    std::ofstream(settings_.file, std::ios::app) << line + "\n";
  }

  Settings settings_;
};

}  // namespace

DAVIT_PLUGIN(HookJournal, "hook-journal", "1", "Writes down the order of its hooks.");

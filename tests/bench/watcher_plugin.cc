// Watches the ConfigMaps of some namespaces. For each that has data.rounds, it adds and removes a
// watch that often.
#include <davit/davit.h>

#include <chrono>
#include <string>
#include <vector>

namespace {

class Watcher : public davit::Plugin {
 public:
  struct Settings {
    std::vector<std::string> namespaces;

    void Declare(davit::Schema& schema) { schema.Add("namespaces", namespaces, "Where to watch."); }
  };

  Watcher(davit::Setup& setup, const Settings& settings)
      : maps_(setup.AddWatch(davit::kConfigMaps).InNamespaces(settings.namespaces)) {
    setup.AddController("rounds", this, &Watcher::Reconcile).For(maps_);
    setup.Allow(davit::kConfigMaps, {"list", "watch"});
  }

 private:
  void Reconcile(const davit::Client& client, const davit::Request& request) const {
    const auto map = client.Get(maps_, request.key);
    if (!map || map->At("data.rounds").IsNull()) return;
    for (int round = std::stoi(map->At("data.rounds").AsString()); round > 0; --round) {
      // Each selector needs an informer of its own, and selects everything.
      const std::string selector = "!" + map->name() + "-" + std::to_string(round);
      const davit::Watch watch =
          client.AddWatch("added", davit::NewWatch(davit::kConfigMaps).LabelSelector(selector));
      while (!client.Unsynced(watch).empty()) client.Sleep(std::chrono::milliseconds(1));
      client.RemoveWatch("added");
    }
    client.LogInfo("rounds done");
  }

  davit::Watch maps_;
};

}  // namespace

DAVIT_PLUGIN(Watcher, "watcher", "1", "Adds and removes watches.");

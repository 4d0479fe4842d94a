// Logs each call of its handlers on ConfigMaps, with what its cache or store holds at that moment:
//   heard <update a:1 a:2 | a:2 b:1>
#include <davit/davit.h>

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

// The plugin's own type for a ConfigMap.
struct Entry {
  std::string text;
};

Entry ToEntry(const davit::Object& object) {
  if (object.At("data.value").AsString() == "garbage") throw davit::Error("cannot convert");
  return {object.name() + ":" + object.At("data.value").AsString()};
}

// Loses everything, and throws, the first time that it is given a value ending in "poison".
class FragileStore : public davit::Store<Entry> {
 public:
  std::optional<Entry> Get(const davit::Key& key) const override {
    if (!entries_.contains(key)) return std::nullopt;
    // The mark shows that an update's old side came from here.
    return Entry{"own-" + entries_.at(key).text};
  }
  void Put(const davit::Key& key, const Entry& entry) override {
    if (entry.text.ends_with("poison") && !std::exchange(poisoned_, true)) {
      entries_.clear();
      throw std::runtime_error("the disk is full");
    }
    entries_[key] = entry;
  }
  void Erase(const davit::Key& key) override { entries_.erase(key); }

  const std::map<davit::Key, Entry>& Snapshot() const { return entries_; }

 private:
  std::map<davit::Key, Entry> entries_;
  bool poisoned_ = false;
};

void Record(const davit::Client& client, std::string call,
            const std::map<davit::Key, Entry>& held) {
  call += " |";
  for (const auto& [key, entry] : held) call += " " + entry.text;
  client.LogInfo("heard <" + call + ">");
}

class HookRecorder : public davit::Plugin {
 public:
  struct Settings {
    std::string ns;
    std::string store = "cache";
    std::optional<davit::Duration> resync;

    void Declare(davit::Schema& schema) {
      schema.Add("namespace", ns, "Where to watch.").Required();
      schema.Add("store", store, "Whose store to use.").OneOf({"cache", "sdk", "own"});
      schema.Add("resync", resync, "How often to resync.");
    }
  };

  HookRecorder(davit::Setup& setup, const Settings& settings) {
    const davit::WatchBuilder watch =
        setup.AddWatch(davit::kConfigMaps).InNamespace(settings.ns).Fields({"data.value"});
    if (settings.resync) watch.Resync(*settings.resync);
    if (settings.store == "sdk") {
      Follow(sdk_.emplace(setup, watch, ToEntry));
    } else if (settings.store == "own") {
      Follow(own_.emplace(setup, watch, ToEntry, std::make_shared<FragileStore>()));
    } else {
      Follow(watch);
    }
  }

 private:
  static void Follow(const davit::WatchBuilder& watch) {
    const auto record = [watch](const davit::Client& client, const std::string& call) {
      std::map<davit::Key, Entry> held;
      for (const davit::Object& object : client.List(watch)) held[object.key()] = ToEntry(object);
      Record(client, call, held);
    };
    watch.OnAdd([record](davit::Client& client, const davit::Object& added) {
      record(client, "add " + ToEntry(added).text);
    });
    watch.OnUpdate(
        [record](davit::Client& client, const davit::Object& old, const davit::Object& now) {
          record(client, "update " + ToEntry(old).text + " " + ToEntry(now).text);
        });
    watch.OnDelete([record](davit::Client& client, const davit::Object& last) {
      record(client, "delete " + ToEntry(last).text);
    });
  }

  template <typename StoreType>
  static void Follow(davit::Informer<Entry, StoreType>& informer) {
    const StoreType* store = &informer.store();
    informer.OnAdd([store](davit::Client& client, const Entry& added) {
      Record(client, "add " + added.text, store->Snapshot());
    });
    informer.OnUpdate([store](davit::Client& client, const Entry& old, const Entry& now) {
      Record(client, "update " + old.text + " " + now.text, store->Snapshot());
    });
    informer.OnDelete([store](davit::Client& client, const Entry& last) {
      Record(client, "delete " + last.text, store->Snapshot());
    });
  }

  std::optional<davit::Informer<Entry>> sdk_;
  std::optional<davit::Informer<Entry, FragileStore>> own_;
};

}  // namespace

DAVIT_PLUGIN(HookRecorder, "hook-recorder", "1", "Logs what its handlers are given.");

// Does one configurable thing to the objects of one watch, and writes what it sees to a journal.
#include <davit/davit.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

namespace {

using davit::Client;
using davit::Json;
using davit::Object;

constexpr davit::ConstResource kWidgets{"test.davit.dev", "v1", "widgets", "Widget"};

std::string ValueOf(const Object& object) { return object["data"]["value"].AsString(); }

class Probe : public davit::Plugin {
 public:
  struct Settings {
    std::string journal;
    std::string resource = "configmaps";
    std::string ns;
    std::string selector;
    std::string action = "none";
    bool handler = false;
    davit::Duration pause{};
    std::optional<davit::Duration> requeue;
    std::optional<davit::Duration> resync;

    void Declare(davit::Schema& schema) {
      schema.Add("journal", journal, "The file to write to.").Required();
      schema.Add("resource", resource, "What to watch.").OneOf({"configmaps", "widgets"});
      schema.Add("namespace", ns, "Where to watch.");
      schema.Add("selector", selector, "The watch's label selector.");
      schema.Add("action", action, "What a reconcile does.")
          .OneOf({"none", "mirror", "stamp", "delete", "spawn", "read-secret", "fail", "hang"});
      schema.Add("handler", handler, "Whether to note each change.");
      schema.Add("pause", pause, "How long a hook takes, until the file JOURNAL.hurry exists.");
      schema.Add("requeue", requeue, "When to run again.");
      schema.Add("resync", resync, "The watch's resync period.");
    }
  };

  Probe(davit::Setup& setup, const Settings& settings)
      : settings_(settings),
        resource_(settings.resource == "widgets" ? kWidgets : davit::kConfigMaps),
        objects_(setup.AddWatch(resource_)) {
    objects_.InNamespace(settings.ns).LabelSelector(settings.selector).Fields({"data"});
    if (settings.resync) objects_.Resync(*settings.resync);
    if (settings.handler) {
      objects_.OnChange([this](Client&, const davit::Change& change) { NoteChange(change); });
    }
    if (settings.action == "spawn") {
      children_ = setup.AddWatch(davit::kSecrets).InNamespace(settings.ns).Fields({});
      setup.Allow(davit::kSecrets, {"create"});
    }
    if (settings.action == "read-secret") setup.Allow(davit::kSecrets, {"get"});
    if (settings.action == "mirror") setup.Allow(resource_, {"patch"});
    if (settings.action == "stamp") setup.Allow(resource_, {"patch"}, {.subresource = "status"});
    if (settings.action == "delete") setup.Allow(resource_, {"delete"});
    setup.AddController("probing", this, &Probe::Reconcile).For(objects_);
  }

  void Start(Client& /*client*/) override { journal_.open(settings_.journal, std::ios::app); }

 private:
  void Note(const std::string& what, const std::string& name, const std::string& value) {
    const std::scoped_lock lock(mutex_);
    journal_ << what << ' ' << name << ' ' << value << '\n' << std::flush;
  }

  void Pause() const {
    if (access((settings_.journal + ".hurry").c_str(), F_OK) == 0) return;
    std::this_thread::sleep_for(settings_.pause);
  }

  void NoteChange(const davit::Change& change) {
    const bool deleted = change.type == davit::Change::Type::kDelete;
    const char* const what = change.rewound ? "rewound" : deleted ? "delete" : "store";
    Note(what, change.object.name(), ValueOf(change.object));
    Pause();
  }

  davit::Result Reconcile(Client& client, const davit::Request& request) {
    const std::optional<Object> object = client.Get(objects_, request.key);
    Note("reconcile", request.key.name, object ? ValueOf(*object) : "gone");
    Pause();
    if (object) Act(client, *object);
    return {settings_.requeue};
  }

  void Act(Client& client, const Object& object) {
    const std::string& action = settings_.action;
    if (action == "mirror" && object["data"]["mirror"].AsString() != ValueOf(object)) {
      client.Patch(object, {{"data", {{"mirror", ValueOf(object)}}}});
    } else if (action == "stamp") {
      const auto now = std::chrono::system_clock::now().time_since_epoch().count();
      client.Patch(object, {{"status", {{"time", now}}}}, {.subresource = "status"});
    } else if (action == "delete") {
      client.Delete(object);
    } else if (action == "spawn" && client.List(*children_).empty()) {
      client.Create(davit::kSecrets,
                    {{"metadata", {{"namespace", object.ns()}, {"generateName", "child-"}}}});
    } else if (action == "read-secret") {
      ReadSecret(client, {object.ns(), ValueOf(object)});
    } else if (action == "fail") {
      Fail(object.name());
    }
    while (action == "hang") pause();
  }

  void ReadSecret(Client& client, const davit::Key& key) {
    const Object secret = client.GetLive(davit::kSecrets, key).value();
    Note("secret", key.name, std::to_string(secret["data"]["value"].AsString().size()));
    try {
      client.Invoke(DAVIT_OP_CACHE_GET, {{"watch", 1}, {"namespace", key.ns}, {"name", key.name}});
    } catch (const davit::Undeclared&) {
      Note("undeclared", key.name, "");
    }
  }

  // Every message is unlike the others.
  void Fail(const std::string& name) {
    const int turn = failures_++;
    if (turn % 3 == 0) throw davit::Conflict("a conflict on " + name);
    if (turn % 3 == 1) throw davit::Terminal("no hope for " + name);
    throw davit::Error("error " + std::to_string(turn));
  }

  const Settings settings_;
  const davit::Resource resource_;
  const davit::WatchBuilder objects_;
  std::optional<davit::Watch> children_;
  std::atomic<int> failures_ = 0;
  std::mutex mutex_;
  std::ofstream journal_;
};

}  // namespace

DAVIT_PLUGIN(Probe, "probe", "1.0.0", "Notes what it sees, for the host's tests.");

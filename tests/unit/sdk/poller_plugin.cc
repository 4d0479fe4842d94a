// Has tasks, a readiness check, a backoff and an added watch. ConfigMaps of certain names steer it.
#include <davit/davit.h>

#include <chrono>
#include <string>

namespace {

using namespace std::chrono_literals;

class Poller : public davit::Plugin {
 public:
  explicit Poller(davit::Setup& setup)
      : maps_(setup.AddWatch(davit::kConfigMaps).InNamespaces({"a", "b"})),
        minutes_(setup.AddCounter("minutes_total", "On any replica.")),
        keys_(setup.AddController("keys", this, &Poller::Reconcile).For(maps_).Backoff(1s, 4s)) {
    setup.AddTask("poll", this, &Poller::Poll);
    setup.AddTask("count", this, &Poller::Count, davit::RunOn::kEveryReplica);
    setup.SetReadinessCheck([this](davit::Client& client) { FailIf(client, "unready"); }, 30s);
    setup.Allow(davit::kSecrets, {"list", "watch"});
    setup.Allow(davit::kDeployments, {"get", "update"}, {.subresource = "scale"});
    setup.AllowHttp();
  }

 private:
  void FailIf(const davit::Client& client, const std::string& name) const {
    if (client.Get(maps_, {"a", name})) throw davit::Error("it is " + name);
  }

  void Poll(const davit::Client& client) const {
    while (true) {
      FailIf(client, "broken");
      client.Sleep(10s);
      client.Enqueue(keys_, davit::FormatTime(client.Now()));
    }
  }

  void Count(const davit::Client& client) const {
    while (true) {
      client.Sleep(1min);
      minutes_.Add(client, 1);
    }
  }

  void Reconcile(const davit::Client& client, const davit::Request& request) const {
    const std::string& name = request.key.name;
    if (request.tombstone) client.LogInfo("gone: " + request.tombstone->At("type").AsString());
    if (name == "failing") throw davit::Error("failing");
    if (name == "https") {
      client.Http(
          {.url = "https://a.invalid", .ca = "A", .client_certificate = "B", .client_key = "C"});
    }
    if (name == "follow") {
      const auto on_add = [](davit::Client& own, const davit::Object& secret) {
        own.LogInfo("added: " + secret.name());
      };
      client.AddWatch("secrets", davit::NewWatch(davit::kSecrets)
                                     .Fields({"type"})
                                     .Resync(1h)
                                     .OnAdd(on_add)
                                     .Triggers(keys_, davit::ToSelf().WithPrefix("secret:"))
                                     .Triggers(keys_, davit::ToTombstone()));
    }
    if (name == "scale") {
      davit::Json scale = client.GetLive(davit::kDeployments, {"a", "web"}, "scale").value().json();
      scale.Set("spec.replicas", scale.At("spec.replicas").AsInt() + 1);
      client.Update(davit::kDeployments, scale, "scale");
    }
    if (name == "unfollow") client.RemoveWatch("secrets");
  }

  davit::Watch maps_;
  davit::Counter minutes_;
  davit::Controller keys_;
};

}  // namespace

DAVIT_PLUGIN(Poller, "poller", "1", "Uses the declarations of level 2.");

// Keeps a ConfigMap for each Greeting.
#include <davit/davit.h>

#include "api.h"
#include "crd.yaml.h"

class Greeter : public davit::Plugin {
 public:
  explicit Greeter(davit::Setup& setup)
      : greetings_(setup.AddWatch<api::Greeting>()),
        config_maps_(setup.AddWatch<api::ConfigMap>().LabelSelector(kLabel)) {
    setup.AddCrd(kCrd);
    setup.Allow<api::Greeting>({"patch"}, {.subresource = "status"});
    setup.Allow<api::ConfigMap>({"apply"});
    setup.AddController("greetings", this, &Greeter::Reconcile)
        .For(greetings_)
        .Owns(config_maps_.watch());
  }

 private:
  static constexpr const char* kLabel = "my-plugin.example.com/greeting";

  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto greeting = client.Get(greetings_, request.key);
    if (!greeting || greeting->metadata->deletion_timestamp) return;

    api::ConfigMap wanted;
    wanted.metadata.Edit().namespace_ = request.key.ns;
    wanted.metadata.Edit().name = request.key.name + "-greeting";
    wanted.metadata.Edit().labels = {{kLabel, "true"}};
    wanted.data = {{"text", "Hello, " + *greeting->spec->recipient}};
    config_maps_.Keep(client, *greeting, wanted);

    const davit::Condition ready = {.type = "Ready",
                                    .status = "True",
                                    .reason = "Greeted",
                                    .observed_generation = *greeting->metadata->generation};
    client.ModifyStatus(*greeting, [&](api::GreetingStatus& status) {
      SetCondition(status.conditions, ready, client.Now());
    });
  }

  davit::TypedWatch<api::Greeting> greetings_;
  davit::Children config_maps_;
};

DAVIT_PLUGIN(Greeter, "my-plugin", "0.1.0", "Keeps a ConfigMap for each Greeting");

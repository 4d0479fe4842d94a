// Two untyped webhooks, which get each Pod whole.
#include <davit/davit.h>

namespace {

class PodPolicy : public davit::Plugin {
 public:
  struct Settings {
    bool webhooks = true;

    void Declare(davit::Schema& schema) { schema.Add("webhooks", webhooks, "Whether it has any."); }
  };

  PodPolicy(davit::Setup& setup, const Settings& settings) {
    setup.AddWatch(davit::kNamespaces).Fields({});
    if (!settings.webhooks) return;
    setup.AddValidatingWebhook(
        "images", davit::kPods, [](davit::Client&, davit::Admission<>& request) {
          for (const davit::Json& container : request.object["spec"]["containers"].items()) {
            if (container["image"].AsString().ends_with(":latest")) request.Deny("pin the image");
          }
        });
    setup.AddMutatingWebhook("label", davit::kPods,
                             [](davit::Client&, davit::Admission<>& request) {
                               request.object.Set(davit::LabelPath("example.com/checked"), "true");
                             });
  }
};

}  // namespace

DAVIT_PLUGIN(PodPolicy, "pod-policy", "1.0.0", "Checks and labels Pods.");

// Writes the sum of a Gadget's sizes into its status, and raises a count of 0 to 1. Its type has
// only some of a Gadget's fields.
#include <davit/davit.h>

#include "api.h"
#include "gadgets.yaml.h"

namespace {

class Totals : public davit::Plugin {
 public:
  explicit Totals(davit::Setup& setup) : gadgets_(setup.AddWatch<api::Gadget>()) {
    setup.AddCrd(kCrd);
    setup.Allow<api::Gadget>({"patch"});
    setup.Allow<api::Gadget>({"patch"}, {.subresource = "status"});
    setup.AddController("gadgets", this, &Totals::Reconcile).For(gadgets_);
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto found = client.Get(gadgets_, request.key);
    if (!found) return;
    client.LogInfo("listed", {{"count", client.List(gadgets_).size()}});
    const api::Gadget gadget = client.Modify(*found, [](api::Gadget& edited) {
      if (edited.spec->count == 0) edited.spec.Edit().count = 1;
    });
    client.ModifyStatus(gadget, [&](api::GadgetStatus& status) {
      status.total = 0;
      for (const auto& part : *gadget.spec->parts) {
        for (const int64_t size : *part.sizes) status.total.Edit() += size;
      }
    });
  }

  davit::TypedWatch<api::Gadget> gadgets_;
};

}  // namespace

DAVIT_PLUGIN(Totals, "typed", "0.1.0", "Uses a type with selected fields.");

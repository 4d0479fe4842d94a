// Each reconcile of a ConfigMap waits 20 ms, as a call to a slow service would.
#include <davit/davit.h>

#include <chrono>

namespace {

class Sleeper : public davit::Plugin {
 public:
  explicit Sleeper(davit::Setup& setup) {
    setup.AllowShards();
    setup.AddController("sleeper", this, &Sleeper::Reconcile)
        .For(setup.AddWatch(davit::kConfigMaps).InNamespace("default").Fields({}));
  }

 private:
  void Reconcile(const davit::Client& client, const davit::Request& /*request*/) const {
    client.Sleep(wait_);
  }

  std::chrono::milliseconds wait_{20};
};

}  // namespace

DAVIT_PLUGIN(Sleeper, "sleeper", "1", "Waits in each reconcile.");

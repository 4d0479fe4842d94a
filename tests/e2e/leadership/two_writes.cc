// For each change of a ConfigMap's data it reads a URL, where a test can hold it, and then writes
// to the API server and to that URL. It ignores every failure, so only the host can stop a write.
#include <davit/davit.h>

#include <cstdio>
#include <functional>
#include <string>

namespace {

class TwoWrites : public davit::Plugin {
 public:
  struct Settings {
    std::string name_space;
    std::string url;

    void Declare(davit::Schema& schema) {
      schema.Add("namespace", name_space, "Where the ConfigMaps are.").Required();
      schema.Add("url", url, "What to read and write.").Required();
    }
  };

  TwoWrites(davit::Setup& setup, const Settings& settings)
      : url_(settings.url),
        config_maps_(
            setup.AddWatch(davit::kConfigMaps).InNamespace(settings.name_space).Changes({"data"})) {
    setup.Allow(davit::kConfigMaps, {"patch"});
    setup.AllowHttp();
    setup.AddController("two-writes", this, &TwoWrites::Reconcile).For(config_maps_);
  }

 private:
  static void Attempt(const char* what, const std::function<void()>& action) {
    try {
      action();
    } catch (const davit::Error& error) {
      std::fprintf(stderr, "%s failed: %s\n", what, error.what());
    }
  }

  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const auto config_map = client.Get(config_maps_, request.key);
    if (!config_map) return;
    Attempt("the read", [&] { client.Http({.method = "GET", .url = url_}); });
    Attempt("the API write", [&] {
      client.Patch(*config_map, {{"metadata", {{"annotations", {{"writer", url_}}}}}});
    });
    Attempt("the HTTP write", [&] { client.Http({.method = "POST", .url = url_}); });
  }

  std::string url_;
  davit::Watch config_maps_;
};

}  // namespace

DAVIT_PLUGIN(TwoWrites, "two-writes", "1.0.0", "Writes to the API server and to a URL.");

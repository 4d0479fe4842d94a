// Shares the bundled plugins' caches, and shows what they hold as metrics, on standbys too.

#include <string>

#include "davit/davit.h"

namespace {

class CacheProbe : public davit::Plugin {
 public:
  explicit CacheProbe(davit::Setup& setup) {
    Probe(setup, davit::kLeases, "chaos");
    Probe(setup, davit::kDaemonSets, "chaos");
    Probe(setup, davit::kNodes, "");
    Probe(setup, davit::Resource{"vpc.uk8s.ucloud.cn", "v1beta1", "vpcipclaims", "VpcIpClaim"}, "");
  }

 private:
  static void Probe(davit::Setup& setup, const davit::Resource& resource, const std::string& ns) {
    const auto objects = setup.AddGauge("cache_probe_objects", "Cached objects.", {"resource"});
    const auto versions =
        setup.AddGauge("cache_probe_versions", "The sum of their versions.", {"resource"});
    const auto watch = setup.AddWatch(resource).InNamespace(ns).Fields({});
    watch.OnChange([=](davit::Client& client, const davit::Change& /*change*/) {
      const std::vector<davit::Object> cached = client.List(watch);
      double sum = 0;
      for (const davit::Object& object : cached) sum += std::stod(object.resource_version());
      objects.Set(client, static_cast<double>(cached.size()), {resource.plural});
      versions.Set(client, sum, {resource.plural});
    });
  }
};

}  // namespace

DAVIT_PLUGIN(CacheProbe, "cache-probe", "1.0.0", "Shows what the caches hold.");

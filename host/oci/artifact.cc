#include "host/oci/artifact.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "host/base/text.h"
#include "host/json/json_view.h"

namespace davit::oci {
namespace {

using json::JsonView;

constexpr std::string_view kLayerType = "application/vnd.davit.plugin.so.v1";
constexpr std::int64_t kMaxPluginBytes = std::int64_t{256} << 20U;

// Registries use Go's names.
std::string OwnPlatform() {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  return "linux/" + (machine == "x86_64" ? "amd64" : machine == "aarch64" ? "arm64" : machine);
}

JsonView ParseManifest(const std::string& text) {
  const auto manifest = JsonView::Parse(text);
  if (!manifest) throw base::InvalidInput("its manifest is not JSON: " + manifest.error().message);
  return *manifest;
}

std::string Sha256Of(JsonView descriptor) {
  constexpr std::string_view kAlgorithm = "sha256:";
  const std::string digest = descriptor["digest"].String();
  if (!digest.starts_with(kAlgorithm) || !IsSha256(digest.substr(kAlgorithm.size()))) {
    throw base::InvalidInput("its manifest has the digest " + base::Quote(digest) +
                             ", which is no SHA-256");
  }
  return digest.substr(kAlgorithm.size());
}

JsonView ForOwnPlatform(JsonView index) {
  std::vector<std::string> platforms;
  for (const JsonView entry : index["manifests"].Elements()) {
    const JsonView platform = entry["platform"];
    platforms.push_back(platform["os"].String() + "/" + platform["architecture"].String());
    if (platforms.back() == OwnPlatform()) return entry;
  }
  throw base::InvalidInput(fmt::format("its index has nothing for {}, only for {}", OwnPlatform(),
                                       base::Quote(base::Join(platforms))));
}

JsonView PluginLayer(JsonView manifest) {
  std::vector<JsonView> layers;
  for (const JsonView layer : manifest["layers"].Elements()) {
    if (layer["mediaType"].IsString(kLayerType)) layers.push_back(layer);
  }
  if (layers.size() == 1) return layers.front();
  throw base::InvalidInput(fmt::format(
      "it is no plugin: it needs one layer of the type {}, and has {}", kLayerType, layers.size()));
}

}  // namespace

std::string PullPlugin(const Registries& registries, const Reference& reference,
                       const std::stop_token& cancel) {
  Repository repository(registries, reference, cancel);
  std::string manifest = repository.Manifest(reference.sha256);
  if (const JsonView index = ParseManifest(manifest); index["manifests"].is_array()) {
    manifest = repository.Manifest(Sha256Of(ForOwnPlatform(index)));
  }
  const JsonView layer = PluginLayer(ParseManifest(manifest));
  const std::int64_t size = layer["size"].Int().value_or(-1);
  if (size < 0 || size > kMaxPluginBytes) {
    throw base::InvalidInput("its file has no size, or is larger than the limit of 256 MiB");
  }
  return repository.Blob(Sha256Of(layer), static_cast<size_t>(size));
}

}  // namespace davit::oci

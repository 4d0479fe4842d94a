#include "host/plugin/loader/mutation_detector.h"

#include <cstdlib>
#include <functional>

#include "host/cache/object.h"
#include "host/observe/log.h"

namespace davit::plugin {
namespace {

bool Enabled() {
  static const bool enabled = [] {
    const char* value = std::getenv("DAVIT_CACHE_MUTATION_DETECTOR");
    return value != nullptr &&
           (std::string_view(value) == "true" || std::string_view(value) == "1");
  }();
  return enabled;
}

}  // namespace

MutationDetector::MutationDetector(std::string_view bytes) {
  if (!Enabled()) return;
  hash_ = std::hash<std::string_view>()(bytes);
  object_key_ = cache::ObjectMeta::Of(json::JsonView::Trusted(bytes)).key;
}

void MutationDetector::Verify(std::string_view bytes, std::string_view plugin,
                              std::string_view key) const {
  if (!Enabled() || hash_ == std::hash<std::string_view>()(bytes)) return;
  observe::Logger().Fatal("mutation detected: the plugin changed an object that it may only read",
                          {{"plugin", plugin}, {"key", object_key_.empty() ? key : object_key_}});
}

}  // namespace davit::plugin

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace davit::plugin {

// Detects a plugin that writes into a read-only request or reply. It does nothing unless
// DAVIT_CACHE_MUTATION_DETECTOR is true.
class MutationDetector {
 public:
  explicit MutationDetector(std::string_view bytes);

  // Ends the process if `bytes` have changed. `key` is what the running hook works on.
  void Verify(std::string_view bytes, std::string_view plugin, std::string_view key) const;

 private:
  size_t hash_ = 0;
  std::string object_key_;
};

}  // namespace davit::plugin

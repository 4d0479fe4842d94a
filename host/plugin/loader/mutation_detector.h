#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace davit::plugin {

// Notices a plugin that writes into bytes that it was only lent. It does nothing unless
// DAVIT_CACHE_MUTATION_DETECTOR is true.
class MutationSeal {
 public:
  explicit MutationSeal(std::string_view lent);

  // Ends the process if `lent` has changed. `key` is what the running hook works on.
  void Verify(std::string_view lent, std::string_view plugin, std::string_view key) const;

 private:
  size_t hash_ = 0;
  std::string object_key_;
};

}  // namespace davit::plugin

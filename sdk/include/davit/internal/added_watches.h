#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "davit/internal/host_link.h"
#include "davit/watch.h"

namespace davit::internal {

// The watches that one instance has added at run time. Thread-safe.
class AddedWatches {
 public:
  using Spec = std::shared_ptr<WatchSpec>;

  Spec Add(const HostLink& link, const std::string& name, const WatchSpec& model);

  bool Remove(const HostLink& link, const std::string& name);

  // Null if there is none.
  [[nodiscard]] Spec Find(const std::string& name) const;
  [[nodiscard]] Spec Find(size_t position) const;

  void AppendViews(const Resource& resource, std::vector<std::shared_ptr<const View>>& views) const;

 private:
  void Erase(const std::string& name);

  mutable std::mutex mutex_;
  std::map<std::string, Spec> by_name_;
  std::map<size_t, Spec> by_position_;
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/added_watches.h"
#endif

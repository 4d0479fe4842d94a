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

  Spec Add(const HostLink& link, const std::string& name, const WatchSpec& model) {
    const auto spec = std::make_shared<WatchSpec>(model);
    spec->view = std::make_shared<View>(*model.view);
    spec->Seal();
    Json request = spec->manifest;
    request.Edit("name") = name;
    // Held during the call, since the watch's first change may come before the reply.
    const std::lock_guard lock(mutex_);
    spec->position = static_cast<size_t>(link.Call(DAVIT_OP_ADD_WATCH, request)["watch"].AsInt());
    Erase(name);
    return by_name_[name] = by_position_[spec->Position()] = spec;
  }

  bool Remove(const HostLink& link, const std::string& name) {
    const std::string request = Json{{"name", name}}.Dump();
    const std::lock_guard lock(mutex_);
    const bool found = link.TryCall(DAVIT_OP_REMOVE_WATCH, request, DAVIT_NOT_FOUND).has_value();
    Erase(name);
    return found;
  }

  // Null if there is none.
  [[nodiscard]] Spec Find(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }
  [[nodiscard]] Spec Find(size_t position) const {
    const std::lock_guard lock(mutex_);
    const auto found = by_position_.find(position);
    return found == by_position_.end() ? nullptr : found->second;
  }

  void AppendViews(const Resource& resource,
                   std::vector<std::shared_ptr<const View>>& views) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [position, spec] : by_position_) {
      if (IsSameType(spec->view->resource, resource)) views.push_back(spec->view);
    }
  }

 private:
  void Erase(const std::string& name) {
    if (const auto erased = by_name_.extract(name)) by_position_.erase(erased.mapped()->Position());
  }

  mutable std::mutex mutex_;
  std::map<std::string, Spec> by_name_;
  std::map<size_t, Spec> by_position_;
};

}  // namespace davit::internal

#pragma once

#include "davit/internal/added_watches.h"
#include "davit/internal/inline.h"

namespace davit::internal {

DAVIT_INLINE AddedWatches::Spec AddedWatches::Add(const HostLink& link, const std::string& name,
                                                  const WatchSpec& model) {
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

DAVIT_INLINE bool AddedWatches::Remove(const HostLink& link, const std::string& name) {
  const std::string request = Json{{"name", name}}.Dump();
  const std::lock_guard lock(mutex_);
  const bool found = link.TryCall(DAVIT_OP_REMOVE_WATCH, request, DAVIT_NOT_FOUND).has_value();
  Erase(name);
  return found;
}

DAVIT_INLINE AddedWatches::Spec AddedWatches::Find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

DAVIT_INLINE AddedWatches::Spec AddedWatches::Find(size_t position) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_position_.find(position);
  return found == by_position_.end() ? nullptr : found->second;
}

DAVIT_INLINE void AddedWatches::AppendViews(const Resource& resource,
                                            std::vector<std::shared_ptr<const View>>& views) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [position, spec] : by_position_) {
    if (IsSameType(spec->view->resource, resource)) views.push_back(spec->view);
  }
}

DAVIT_INLINE void AddedWatches::Erase(const std::string& name) {
  if (const auto erased = by_name_.extract(name)) by_position_.erase(erased.mapped()->Position());
}

}  // namespace davit::internal

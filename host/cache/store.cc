#include "host/cache/store.h"

namespace davit::cache {

ObjectPtr Store::Get(std::string_view key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : *found;
}

std::vector<ObjectPtr> Store::List(std::string_view name_space) const {
  return InNamespace(objects_, name_space);
}

ObjectPtr Store::Put(const ObjectPtr& object) {
  // Lists arrive nearly in order of key, so the end is the likeliest place.
  const bool is_last = objects_.empty() || (*objects_.rbegin())->key() < object->key();
  ObjectPtr old = is_last ? nullptr : Erase(object->key());
  objects_.insert(objects_.end(), object);
  bytes_ += object->bytes();
  if (indexes_.empty()) return old;
  std::string scratch;
  const base::JsonView json = object->Json(scratch);
  for (auto& [path, index] : indexes_) Enter(index, ScalarsAt(json, path), object);
  return old;
}

ObjectPtr Store::Erase(std::string_view key) {
  const auto found = objects_.find(key);
  if (found == objects_.end()) return nullptr;
  ObjectPtr old = std::move(objects_.extract(found).value());
  bytes_ -= old->bytes();
  if (indexes_.empty()) return old;
  std::string scratch;
  const base::JsonView json = old->Json(scratch);
  for (auto& [path, index] : indexes_) {
    for (const std::string& value : ScalarsAt(json, path)) {
      const auto bucket = index.by_value.find(value);
      bucket->second.erase(old);
      if (bucket->second.empty()) index.by_value.erase(bucket);
    }
  }
  return old;
}

void Store::AddIndex(const FieldPath& path) {
  Index& index = indexes_[path];
  if (index.users++ > 0) return;
  std::string scratch;
  for (const ObjectPtr& object : objects_) {
    Enter(index, ScalarsAt(object->Json(scratch), path), object);
  }
}

void Store::DropIndex(const FieldPath& path) {
  if (--indexes_.at(path).users == 0) indexes_.erase(path);
}

std::vector<ObjectPtr> Store::Lookup(const FieldPath& index, const std::string& value,
                                     std::string_view name_space) const {
  const auto& by_value = indexes_.at(index).by_value;
  const auto bucket = by_value.find(value);
  if (bucket == by_value.end()) return {};
  return InNamespace(bucket->second, name_space);
}

ValueCounts Store::Count(const FieldPath& index) const {
  ValueCounts counts;
  for (const auto& [value, objects] : indexes_.at(index).by_value) {
    counts.emplace_hint(counts.end(), value, objects.size());
  }
  return counts;
}

std::vector<ObjectPtr> Store::InNamespace(const Objects& objects, std::string_view name_space) {
  if (name_space.empty()) return {objects.begin(), objects.end()};
  const std::string prefix = MakeKey(name_space, "");
  std::vector<ObjectPtr> found;
  for (auto at = objects.lower_bound(std::string_view(prefix));
       at != objects.end() && (*at)->key().starts_with(prefix); ++at) {
    found.push_back(*at);
  }
  return found;
}

void Store::Enter(Index& index, std::vector<std::string> values, const ObjectPtr& object) {
  for (std::string& value : values) {
    Objects& bucket = index.by_value[std::move(value)];
    bucket.insert(bucket.end(), object);
  }
}

}  // namespace davit::cache

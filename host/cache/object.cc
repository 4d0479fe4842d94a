#include "host/cache/object.h"

namespace davit::cache {

std::string MakeKey(std::string_view name_space, std::string_view name) {
  if (name_space.empty()) return std::string(name);
  std::string key(name_space.size() + 1 + name.size(), '/');
  name_space.copy(key.data(), name_space.size());
  name.copy(&key[name_space.size() + 1], name.size());
  return key;
}

KeyParts SplitKey(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return {{}, key};
  return {key.substr(0, slash), key.substr(slash + 1)};
}

ObjectMeta ObjectMeta::Of(json::JsonView object) {
  json::JsonView name_space;
  json::JsonView name;
  json::JsonView uid;
  json::JsonView version;
  json::JsonView deletion;
  for (const auto& [key, value] : json::JsonDescent(object).Into("metadata").Members()) {
    if (key.IsString("name")) {
      name = value;
    } else if (key.IsString("namespace")) {
      name_space = value;
    } else if (key.IsString("uid")) {
      uid = value;
    } else if (key.IsString("resourceVersion")) {
      version = value;
    } else if (key.IsString("deletionTimestamp")) {
      deletion = value;
    }
  }
  const std::string own_name = name.String();
  return {.key = own_name.empty() ? "" : MakeKey(name_space.String(), own_name),
          .uid = uid.String(),
          .version = version.String(),
          .terminating = deletion.is_string()};
}

Object::Object(const ObjectMeta& meta, Packed packed, Shape shape)
    : sample_(std::move(packed.sample)),
      uid_at_(meta.key.size()),
      version_at_(uid_at_ + meta.uid.size()),
      json_at_(version_at_ + meta.version.size()),
      shape_(shape),
      terminating_(meta.terminating) {
  data_.reserve(json_at_ + packed.bytes.size());
  data_.append(meta.key).append(meta.uid).append(meta.version).append(packed.bytes);
}

}  // namespace davit::cache

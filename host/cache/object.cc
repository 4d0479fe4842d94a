#include "host/cache/object.h"

namespace davit::cache {

std::string MakeKey(std::string_view name_space, std::string_view name) {
  std::string key;
  key.reserve(name_space.size() + 1 + name.size());
  if (!name_space.empty()) key.append(name_space) += '/';
  key.append(name);
  return key;
}

KeyParts SplitKey(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return {{}, key};
  return {key.substr(0, slash), key.substr(slash + 1)};
}

Identity Identity::Of(base::JsonView object) {
  Identity identity;
  std::string name_space;
  std::string name;
  for (const auto& [key, value] : object["metadata"].Members()) {
    if (key.IsString("name")) {
      name = value.String();
    } else if (key.IsString("namespace")) {
      name_space = value.String();
    } else if (key.IsString("uid")) {
      identity.uid = value.String();
    } else if (key.IsString("resourceVersion")) {
      identity.version = value.String();
    } else if (key.IsString("deletionTimestamp")) {
      identity.terminating = value.is_string();
    }
  }
  if (!name.empty()) identity.key = MakeKey(name_space, name);
  return identity;
}

Object::Object(const Identity& identity, Packed packed, Shape shape)
    : sample_(std::move(packed.sample)),
      uid_at_(identity.key.size()),
      version_at_(uid_at_ + identity.uid.size()),
      json_at_(version_at_ + identity.version.size()),
      shape_(shape),
      terminating_(identity.terminating) {
  data_.reserve(json_at_ + packed.bytes.size());
  data_.append(identity.key).append(identity.uid).append(identity.version).append(packed.bytes);
}

}  // namespace davit::cache

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "host/base/shards.h"
#include "host/cache/packer.h"
#include "host/json/json_view.h"

namespace davit::cache {

// "namespace/name", or "name" for a cluster-scoped object.
std::string MakeKey(std::string_view name_space, std::string_view name);

struct KeyParts {
  std::string_view name_space;
  std::string_view name;
};
KeyParts SplitKey(std::string_view key);

struct ObjectMeta {
  std::string key;  // Empty if the object has no name.
  std::string uid;
  std::string version;
  bool terminating = false;

  static ObjectMeta Of(json::JsonView object);
};

// Identifies the set of fields that an object was projected to. Equal sets have equal shapes.
enum class Shape : std::uint16_t { kUnknown };

// One version of one object. Immutable. It may have more fields than a subscriber asked for, since
// caches are shared.
class Object {
 public:
  Object(const ObjectMeta& meta, Packed packed, Shape shape = Shape::kUnknown);

  std::string_view key() const { return Part(0, uid_at_); }
  std::string_view uid() const { return Part(uid_at_, version_at_); }
  std::string_view version() const { return Part(version_at_, json_at_); }
  bool terminating() const { return terminating_; }
  bool HasShape(Shape shape) const { return shape == shape_ && shape != Shape::kUnknown; }
  // Its size in memory.
  size_t bytes() const { return sizeof(*this) + data_.size(); }

  size_t json_bytes() const { return UnpackedSize(Part(json_at_, data_.size()), sample_.get()); }

  // Valid while this object lives and `scratch` is unchanged.
  json::JsonView Json(std::string& scratch) const {
    return json::JsonView::Trusted(Unpack(Part(json_at_, data_.size()), sample_.get(), scratch));
  }

 private:
  std::string_view Part(size_t begin, size_t end) const {
    return {data_.data() + begin, end - begin};
  }

  std::string data_;  // Key, uid, version and packed JSON, in one allocation.
  std::shared_ptr<const std::string> sample_;
  std::uint32_t uid_at_;
  std::uint32_t version_at_;
  std::uint32_t json_at_;
  Shape shape_;
  bool terminating_;
};

using ObjectPtr = std::shared_ptr<const Object>;

enum class ChangeType { kAdd, kUpdate, kDelete };

struct Change {
  ChangeType type = ChangeType::kAdd;
  ObjectPtr object;        // The new state, or the last known one.
  ObjectPtr old;           // In an update.
  bool initial = false;    // An add for an object that was cached before the subscription began.
  bool resync = false;     // An update in which `old` and `object` are the same.
  bool commanded = false;  // A resync that an operator has asked for.
  bool rewound = false;    // A delete that a restore of the server's storage caused.
  base::ShardSet shards;   // A resync queues only their keys.

  // Whether the object did not change, so that its keys are queued at low priority.
  bool IsRoutine() const { return initial || resync; }
};

}  // namespace davit::cache

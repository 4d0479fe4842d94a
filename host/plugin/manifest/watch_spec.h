#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/cache/field_path.h"
#include "host/cache/watch_key.h"
#include "host/plugin/abi/payload.h"

namespace davit::plugin {

// The most informers that a manifest's watches may use, and again those added at run time.
inline constexpr size_t kMaxInformers = 1024;

enum class Mapping { kSelf, kOwner, kConstant, kField, kTombstone };

struct TriggerSpec {
  size_t controller = 0;
  Mapping map = Mapping::kSelf;
  std::string name_prefix;
  std::string owner_group;
  std::string owner_kind;
  bool any_owner = false;
  bool cluster_scoped = false;
  bool include_unselected = false;
  std::string key_prefix;
  std::string key;
  cache::FieldPath path;
};

struct IndexSpec {
  std::string name;
  cache::IndexPaths paths;
};

// A watch of the manifest, or one that is added at run time; abi.h describes each member.
struct WatchSpec {
  std::string name;  // Empty in a manifest.
  cache::WatchKey key;
  // If there are any, each takes the place of the key's. They are in the order of objects' keys.
  std::vector<std::string> namespaces;
  cache::FieldSet fields;  // Includes those that changes, indexes and triggers need.
  std::optional<std::vector<cache::FieldPath>> changes;
  std::vector<IndexSpec> indexes;
  base::Duration resync{};
  bool optional = false;
  bool handler = false;
  std::vector<TriggerSpec> triggers;

  // One for each informer that it uses.
  std::vector<cache::WatchKey> Keys() const;
  size_t informers() const { return namespaces.empty() ? 1 : namespaces.size(); }
  // The position in Keys() of the informer that holds the objects of `name_space`.
  std::optional<size_t> InformerOf(std::string_view name_space) const;
  std::optional<cache::WatchKey> KeyOf(std::string_view name_space) const;
};

// Throws base::StatusError. `controllers` is their number in the manifest.
WatchSpec ReadWatch(const Payload& entry, size_t controllers, std::int64_t abi_level,
                    std::vector<std::string>& warnings);

}  // namespace davit::plugin

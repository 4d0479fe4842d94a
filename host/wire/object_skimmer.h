#pragma once

#include <array>
#include <string>
#include <string_view>

namespace davit::wire {

// etcd stores at most 1.5 MiB by default, and JSON can be several times its stored size.
inline constexpr size_t kMaxObjectBytes = size_t{16} << 20U;

// What is known of an object that cannot be kept. Each member may be empty.
struct SkippedObject {
  std::string name_space;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string cause;
};

// Passes over one JSON object of any size or depth in constant memory, and picks out its identity,
// so that it can be skipped without being taken for deleted. It checks nothing.
class ObjectSkimmer {
 public:
  enum class Shape { kObject, kWatchEvent };

  ObjectSkimmer(Shape shape, std::string cause);

  // How many of `bytes` belong to the object.
  size_t Feed(std::string_view bytes);

  bool done() const { return done_; }
  const SkippedObject& object() const { return object_; }
  // The "type" of a watch event.
  const std::string& event_type() const { return event_type_; }

 private:
  void EndString();

  size_t metadata_depth_;
  SkippedObject object_;
  std::string event_type_;
  std::array<std::string, 4> keys_;  // The current key at each of the first depths.
  std::string text_;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool after_colon_ = false;
  bool done_ = false;
};

}  // namespace davit::wire

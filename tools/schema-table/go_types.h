// Reads the type descriptors that Go's compiler leaves in a program for reflection. The layout is
// that of Go 1.24 and 1.25 on amd64, in a position-independent executable.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace davit::tools {

// The address of a type's descriptor.
using GoType = std::uint64_t;

// The numbers of reflect.Kind.
enum class GoKind : std::uint8_t {
  kBool = 1,
  kInt32 = 5,
  kInt64 = 6,
  kByte = 8,
  kFloat64 = 14,
  kMap = 21,
  kPointer = 22,
  kSlice = 23,
  kString = 24,
  kStruct = 25,
};

struct GoField {
  GoType type = 0;
  std::string tag;
  bool embedded = false;
};

class GoTypes {
 public:
  // Throws std::runtime_error if the file is no such program.
  explicit GoTypes(const std::string& program);

  // The named structs, by package path and name: "k8s.io/api/core/v1.Pod".
  const std::map<std::string, GoType>& structs() const { return structs_; }

  GoKind KindOf(GoType type) const;
  // Without its package. Empty for a type with no name, such as []string.
  std::string NameOf(GoType type) const;
  // Of a named struct.
  std::string PackageOf(GoType type) const;
  std::vector<GoField> FieldsOf(GoType type) const;
  // What a pointer, a slice or a map holds.
  GoType ElementOf(GoType type) const;

 private:
  template <typename T>
  T At(std::uint64_t address) const;
  // Reads text with its length before it, and moves `address` past it.
  std::string TakeText(std::uint64_t& address) const;
  std::string TextAtOffset(std::uint64_t address) const;

  std::string section_;
  std::uint64_t start_ = 0;
  std::map<std::string, GoType> structs_;
};

}  // namespace davit::tools

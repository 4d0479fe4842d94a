#include "go_types.h"

#include <elf.h>

#include <cstring>
#include <stdexcept>

#include "davit/testing/scratch.h"

namespace davit::tools {
namespace {

// Offsets in a descriptor.
constexpr std::uint64_t kFlags = 20;
constexpr std::uint64_t kKind = 23;
constexpr std::uint64_t kName = 40;
constexpr std::uint64_t kElement = 48;
constexpr std::uint64_t kMapValue = 56;
constexpr std::uint64_t kFields = 56;
constexpr std::uint64_t kFieldCount = 64;
constexpr std::uint64_t kPackage = 80;
constexpr std::uint64_t kNamedStructBytes = 96;
constexpr std::uint64_t kFieldBytes = 24;

constexpr unsigned kIsNamed = 4;     // In a descriptor's flags.
constexpr unsigned kHasTag = 2;      // In the flags of a field's name.
constexpr unsigned kIsEmbedded = 8;  // The same.

template <typename T>
T Read(const std::string& bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    throw std::runtime_error("the program's type data has an unknown layout");
  }
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

}  // namespace

template <typename T>
T GoTypes::At(std::uint64_t address) const {
  return Read<T>(section_, address - start_);
}

GoTypes::GoTypes(const std::string& program) {
  const std::string file = testing::ReadFile(program);
  const auto header = Read<Elf64_Ehdr>(file, 0);
  const auto section = [&](size_t index) {
    return Read<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const char* const name = &file.at(section(header.e_shstrndx).sh_offset + section(i).sh_name);
    if (std::string_view(name) != ".data.rel.ro") continue;
    section_ = file.substr(section(i).sh_offset, section(i).sh_size);
    start_ = section(i).sh_addr;
  }
  // A named struct's fields directly follow its descriptor, which is how to recognise one.
  for (GoType type = start_; type + kNamedStructBytes < start_ + section_.size(); type += 8) {
    if (At<std::uint64_t>(type + kFields) != type + kNamedStructBytes ||
        KindOf(type) != GoKind::kStruct)
      continue;
    if (const std::string name = NameOf(type); !name.empty())
      structs_[PackageOf(type) + "." + name] = type;
  }
  if (structs_.empty()) throw std::runtime_error(program + " has no Go type data in .data.rel.ro");
}

GoKind GoTypes::KindOf(GoType type) const { return GoKind(At<std::uint8_t>(type + kKind) & 31U); }

std::string GoTypes::NameOf(GoType type) const {
  if ((At<std::uint8_t>(type + kFlags) & kIsNamed) == 0) return "";
  const std::string name = TextAtOffset(type + kName);  // Such as "*v1.Pod".
  return name.substr(name.find_last_of("*.") + 1);
}

std::string GoTypes::PackageOf(GoType type) const { return TextAtOffset(type + kPackage); }

std::vector<GoField> GoTypes::FieldsOf(GoType type) const {
  std::vector<GoField> fields;
  for (std::uint64_t i = 0; i < At<std::uint64_t>(type + kFieldCount); ++i) {
    const std::uint64_t field = At<std::uint64_t>(type + kFields) + i * kFieldBytes;
    auto name = At<std::uint64_t>(field);
    const auto flags = At<std::uint8_t>(name++);
    TakeText(name);
    fields.push_back({At<GoType>(field + 8), (flags & kHasTag) != 0 ? TakeText(name) : "",
                      (flags & kIsEmbedded) != 0});
  }
  return fields;
}

GoType GoTypes::ElementOf(GoType type) const {
  return At<GoType>(type + (KindOf(type) == GoKind::kMap ? kMapValue : kElement));
}

std::string GoTypes::TakeText(std::uint64_t& address) const {
  std::uint64_t size = 0;
  for (unsigned shift = 0, byte = 0x80; (byte & 0x80U) != 0; shift += 7) {
    byte = At<std::uint8_t>(address++);
    size |= std::uint64_t{byte & 0x7FU} << shift;
  }
  address += size;
  return section_.substr(address - size - start_, size);
}

std::string GoTypes::TextAtOffset(std::uint64_t address) const {
  std::uint64_t text = start_ + At<std::uint32_t>(address) + 1;  // After a byte of flags.
  return TakeText(text);
}

}  // namespace davit::tools

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/clock.h"

namespace davit::yaml {

struct YamlTree;
struct YamlTypo;
struct YamlValue;
struct YamlMember;

inline constexpr size_t kMaxYamlBytes = size_t{8} << 20U;
inline constexpr int kMaxYamlDepth = 64;
inline constexpr size_t kMaxYamlValues = 1'000'000;
// What a document's aliases may add to it when they are written out.
inline constexpr size_t kMaxExpandedYamlBytes = size_t{32} << 20U;

enum class YamlDialect {
  // Refuses a repeated key, a second document and a tag.
  kStrict,
  // The same, but the file is a list of its documents, without the empty ones. As in kubectl,
  // an unquoted yes, no, on or off is a boolean.
  kDocuments,
  // The last value of a key counts, also one from "<<". Only the first document is read. Tags are
  // ignored, but for !!binary.
  kKubectl,
};

// One value of a YAML or JSON file, with aliases and merge keys resolved. A scalar is kept as it
// was written, and gets its type from the reader that is called.
//
// Contract:  every fault is thrown as StatusError, worded "FILE:LINE:COLUMN: a.b[0]: cause". A
//            missing value and a null are alike: not present(), and read as the fallback or as an
//            empty collection.
// Ownership: copies share the immutable document, and keep it alive.
class YamlNode {
 public:
  // Takes UTF-8 and UTF-16, and any line ending; an empty file is a null.
  static YamlNode Load(const std::string& file, size_t max_bytes = kMaxYamlBytes,
                       YamlDialect dialect = YamlDialect::kStrict);
  static YamlNode Parse(std::string_view bytes, const std::string& file,
                        YamlDialect dialect = YamlDialect::kStrict);

  bool present() const;
  bool is_scalar() const;
  bool is_sequence() const;
  bool is_mapping() const;

  YamlNode operator[](std::string_view key) const;
  // In the file's order, with merged keys at the place of their "<<".
  std::vector<YamlMember> Members() const;
  std::vector<YamlNode> Elements() const;
  // Refuses any other key, and suggests the nearest of these.
  void AllowOnly(const std::vector<std::string>& keys) const;

  // Any scalar: `1.10` reads as "1.10". Its errors never quote the value, which may be a secret.
  std::string String(std::string_view fallback = {}) const;
  // These also take their value in quotes.
  bool Bool(bool fallback = false) const;  // Also yes, no, on and off, in any case.
  std::int64_t Int(std::int64_t fallback = 0) const;
  double Number(double fallback = 0) const;
  base::Duration GoDuration(base::Duration fallback = {}) const;
  // For a value of unknown type: unquoted true, false and JSON numbers keep their types, and other
  // scalars are strings. Keys are sorted.
  std::string ToJson() const;

  // The same value, whose messages give paths from itself on.
  YamlNode AsRoot() const { return {tree_, value_, "", missing_}; }

  // "FILE:LINE:COLUMN"; for a missing value, that of the mapping that lacks it.
  std::string Place() const;
  const std::string& path() const { return path_; }
  // Also reports likely typos in the value's text, such as an invisible character.
  [[noreturn]] void Fail(std::string_view cause) const;
  // Says "expected `expected`, found a list" or the like, and never quotes the value.
  [[noreturn]] void FailExpecting(std::string_view expected) const;

 private:
  YamlNode(std::shared_ptr<const YamlTree> tree, const YamlValue* value, std::string path,
           bool missing = false);

  [[noreturn]] void FailWith(std::string_view cause, const std::optional<YamlTypo>& typo) const;
  const std::string& Scalar(std::string_view expected) const;
  std::string PathOf(std::string_view key) const;

  std::shared_ptr<const YamlTree> tree_;
  const YamlValue* value_;  // When `missing_`, the nearest value around it.
  std::string path_;
  bool missing_;
};

struct YamlMember {
  std::string name;
  YamlNode key;  // For its place.
  YamlNode value;
};

// The bytes that YamlNode::Load would parse. Throws base::StatusError.
std::string ReadInput(const std::string& file, size_t max_bytes);

}  // namespace davit::yaml

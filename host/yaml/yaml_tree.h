// The data behind YamlNode. Other code uses yaml.h.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/yaml/yaml.h"

namespace davit::yaml {

struct YamlPosition {
  int line = 1;
  int column = 1;
};

struct YamlValue {
  enum class Kind { kNull, kScalar, kSequence, kMapping };

  Kind kind = Kind::kNull;
  YamlPosition position;
  std::string text;
  bool plain = false;  // A scalar with neither quotes nor a tag.
  std::vector<const YamlValue*> elements;
  std::vector<std::pair<const YamlValue*, const YamlValue*>> members;
  std::vector<std::uint32_t> by_key;  // Indexes of `members`, sorted by key.
};

struct YamlTree {
  std::string file;
  std::deque<YamlValue> values;  // An alias is one more pointer to its anchor's value.
  const YamlValue* root = nullptr;
};

// `text` comes from DecodeYamlText. Throws StatusError.
std::shared_ptr<const YamlTree> ParseYamlTree(const std::string& text, const std::string& file,
                                              YamlDialect dialect);

// The file as UTF-8 with no BOM, and a line feed after each line. Throws StatusError.
std::string DecodeYamlText(std::string_view bytes, const std::string& file);

std::string FormatPlace(std::string_view file, YamlPosition position);
[[noreturn]] void FailAt(std::string_view file, YamlPosition position, std::string_view cause);

}  // namespace davit::yaml

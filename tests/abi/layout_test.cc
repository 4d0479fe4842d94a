// What a compiled plugin relies on. A failure here means that the header broke released plugins:
// fix the header, not the test. A new level only adds lines, and raises the size of what grew.
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <type_traits>

#include "davit/abi.h"

namespace {

using Constants = std::map<std::string, std::string>;

// The macros of a header that have a value.
Constants ConstantsOf(const std::string& path) {
  Constants constants;
  std::ifstream file(DAVIT_SOURCE_DIR "/" + path);
  for (std::string line; std::getline(file, line);) {
    std::string directive;
    std::string name;
    std::string value;
    if (std::istringstream(line) >> directive >> name >> value && directive == "#define") {
      constants[name] = value;
    }
  }
  constants.erase("DAVIT_ABI_LEVEL");
  constants.erase("DAVIT_NEWEST_ABI_LEVEL");
  return constants;
}

Constants Current() { return ConstantsOf("sdk/include/davit/abi.h"); }
Constants Level1() { return ConstantsOf("tests/abi/level1/abi.h"); }

TEST(AbiLayoutTest, EveryConstantOfLevel1KeepsItsValue) {
  Constants current = Current();
  ASSERT_EQ(Level1().size(), 47U);
  for (const auto& [name, value] : Level1()) EXPECT_EQ(current[name], value) << name;
}

TEST(AbiLayoutTest, NoNumberHasTwoMeanings) {
  std::map<std::string, std::set<std::string>> taken;
  for (const auto& [name, value] : Current()) {
    const char* kind = name.starts_with("DAVIT_OP_")     ? "operation"
                       : name.starts_with("DAVIT_HOOK_") ? "hook"
                                                         : "status";
    EXPECT_TRUE(taken[kind].insert(value).second) << name;
  }
  EXPECT_EQ(taken.size(), 3U);
}

TEST(AbiLayoutTest, TheRustSdkHasTheNumbersOfEveryHookAndOperation) {
  const std::map<std::string, std::string> prefixes = {{"hook", "DAVIT_HOOK_"},
                                                       {"op", "DAVIT_OP_"}};
  Constants rust;
  std::string prefix;
  std::ifstream file(DAVIT_SOURCE_DIR "/sdk/rust/davit/src/abi.rs");
  for (std::string word, name; file >> word;) {
    if (word == "mod" && file >> name) prefix = prefixes.contains(name) ? prefixes.at(name) : "";
    if (word == "}") prefix.clear();
    std::string type;
    std::string equals;
    int value = 0;
    if (word == "const" && !prefix.empty() && file >> name >> type >> equals >> value) {
      rust[prefix + name.substr(0, name.size() - 1)] = std::to_string(value) + "u";
    }
  }
  Constants numbers = Current();
  std::erase_if(numbers, [](const auto& constant) {
    return !constant.first.starts_with("DAVIT_HOOK_") && !constant.first.starts_with("DAVIT_OP_");
  });
  EXPECT_EQ(rust, numbers);
}

#define EXPECT_MEMBER(Struct, member, Type, offset) \
  EXPECT_EQ(offsetof(Struct, member), offset##U);   \
  EXPECT_TRUE((std::is_same_v<decltype(Struct::member), Type>)) << #Struct "." #member

TEST(AbiLayoutTest, ScalarsKeepTheirTypes) {
  EXPECT_TRUE((std::is_same_v<davit_status, uint32_t>));
  EXPECT_TRUE((std::is_same_v<davit_handle, uint64_t>));
  EXPECT_TRUE((std::is_same_v<decltype(davit_plugin_entry), const davit_plugin*(uint32_t)>));
}

TEST(AbiLayoutTest, BytesAndRepliesKeepTheirLayout) {
  EXPECT_MEMBER(davit_bytes, data, const char*, 0);
  EXPECT_MEMBER(davit_bytes, size, size_t, 8);
  EXPECT_EQ(sizeof(davit_bytes), 16U);  // Passed by value, so it can never grow.

  EXPECT_MEMBER(davit_reply, size, size_t, 0);
  EXPECT_MEMBER(davit_reply, bytes, davit_bytes, 8);
  EXPECT_MEMBER(davit_reply, id, uint64_t, 24);
  EXPECT_EQ(sizeof(davit_reply), 32U);
}

TEST(AbiLayoutTest, BothTablesKeepTheirLayout) {
  using Invoke = davit_status (*)(davit_handle, uint32_t, davit_bytes, davit_reply*);
  EXPECT_MEMBER(davit_host, size, size_t, 0);
  EXPECT_MEMBER(davit_host, abi_level, uint32_t, 8);
  EXPECT_MEMBER(davit_host, invoke, Invoke, 16);
  EXPECT_EQ(sizeof(davit_host), 24U);

  using Call = davit_status (*)(davit_call*);
  EXPECT_MEMBER(davit_plugin, size, size_t, 0);
  EXPECT_MEMBER(davit_plugin, abi_level, uint32_t, 8);
  EXPECT_MEMBER(davit_plugin, call, Call, 16);
  EXPECT_EQ(sizeof(davit_plugin), 24U);
}

TEST(AbiLayoutTest, ACallKeepsItsLayout) {
  EXPECT_MEMBER(davit_call, size, size_t, 0);
  EXPECT_MEMBER(davit_call, host, const davit_host*, 8);
  EXPECT_MEMBER(davit_call, hook, uint32_t, 16);
  EXPECT_MEMBER(davit_call, handle, davit_handle, 24);
  EXPECT_MEMBER(davit_call, instance, davit_handle, 32);
  EXPECT_MEMBER(davit_call, state, void*, 40);
  EXPECT_MEMBER(davit_call, request, davit_bytes, 48);
  EXPECT_EQ(sizeof(davit_call), 64U);
}

}  // namespace

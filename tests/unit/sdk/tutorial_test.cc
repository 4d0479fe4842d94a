// Keeps the code in the docs equal to the files that are compiled and run.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "davit/testing/scratch.h"

namespace davit::testing {
namespace {

std::string Source(const std::string& path) { return ReadFile(SOURCE_DIR "/" + path); }

// The page's code blocks in that language, joined.
std::string Blocks(const std::string& language) {
  const std::string page = Source("docs/tutorial.md");
  const std::string opener = "```" + language + "\n";
  std::string code;
  for (size_t at = page.find(opener); at != std::string::npos; at = page.find(opener, at)) {
    at += opener.size();
    code += page.substr(at, page.find("```", at) - at) + "\n";
  }
  return code;
}

std::string WithoutBlankLines(std::string text) {
  for (size_t at = text.find("\n\n"); at != std::string::npos; at = text.find("\n\n", at)) {
    text.erase(at, 1);
  }
  return text;
}

TEST(TutorialTest, ItsCodeBlocksMatchTheExampleAndItsTest) {
  const std::string example = Source("sdk/examples/notice-board/notice_board.cc");
  const std::string test = Source("tests/unit/sdk/notice_board_test.cc");
  EXPECT_EQ(WithoutBlankLines(Blocks("cpp")),
            WithoutBlankLines(example.substr(example.find("#include")) + test));
}

TEST(TutorialTest, ItsCrdMatchesTheExample) {
  const std::string definition = Source("sdk/examples/notice-board/crd.yaml");
  ASSERT_FALSE(definition.empty());
  EXPECT_THAT(Blocks("yaml"), ::testing::StartsWith(definition));
}

TEST(SdkPageTest, ItsThreadLoopMatchesTheTestedPlugin) {
  const std::string plugin = Source("tests/unit/sdk/heartbeat_plugin.cc");
  const size_t start = plugin.find("  void Start(");
  EXPECT_THAT(Source("docs/sdk.md"),
              ::testing::HasSubstr(plugin.substr(start, plugin.find("\n private:") - start)));
}

}  // namespace
}  // namespace davit::testing

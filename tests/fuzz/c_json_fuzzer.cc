#include <string>
#include <vector>

#include "davit/c_json.h"
#include "host/json/json_view.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

using json::JsonView;

std::string_view View(davit_bytes bytes) { return {bytes.data, bytes.size}; }

// The reader does not validate, so for any bytes it only has to stay within them.
void Walk(davit_bytes value, int depth) {
  std::vector<char> decoded(value.size);
  davit_json_string(value, decoded.data(), decoded.size());
  davit_json_int(value, 0);
  davit_json_get(value, "name");
  if (depth == 0) return;
  for (davit_json_iterator it = davit_json_iterate(value); davit_json_next(&it);) {
    Require(it.value.data > value.data && it.value.data + it.value.size < value.data + value.size,
            "a value lies within its container");
    Walk(it.value, depth - 1);
  }
}

void CompareString(davit_bytes value, JsonView expected) {
  std::vector<char> decoded(value.size);
  Require(davit_json_string(value, decoded.data(), decoded.size()) == expected.is_string(),
          "a string fits in the size of its JSON");
  if (!expected.is_string()) return;
  const std::string text = decoded.data();
  // A C string ends at a NUL, and the two readers treat half a surrogate pair differently.
  if (expected.text().find("\\u0000") != std::string_view::npos) return;
  if (text.find("\uFFFD") != std::string::npos) return;
  Require(text == expected.String(), "a string reads as the host reads it");
  Require(davit_json_equals(value, text.c_str()), "a string equals its text");

  davit_json_writer writer{};
  davit_json_write(&writer, "%s", text.c_str());
  const auto written = JsonView::Parse(View(davit_json_text(&writer)));
  Require(written && written->String() == text, "the host reads a string as it was written");
  davit_json_free(&writer);
}

void Compare(davit_bytes value, JsonView expected) {
  Require(View(value) == expected.text(), "a value has the bounds that the host finds");
  Require(davit_json_int(value, 7) == expected.Int().value_or(7), "whole numbers read alike");
  CompareString(value, expected);
  davit_json_iterator it = davit_json_iterate(value);
  for (const JsonView element : expected.Elements()) {
    Require(davit_json_next(&it), "no element is lost");
    Compare(it.value, element);
  }
  for (const json::JsonMember& member : expected.Members()) {
    Require(davit_json_next(&it), "no member is lost");
    Compare(it.key, member.name);
    Compare(it.value, member.value);
  }
  Require(!davit_json_next(&it), "no item is added");
}

}  // namespace

void Fuzz(std::string_view input) {
  Walk({input.data(), input.size()}, 8);
  if (const auto parsed = JsonView::Parse(input)) {
    Compare({parsed->text().data(), parsed->text().size()}, *parsed);
  }
}

}  // namespace davit::test

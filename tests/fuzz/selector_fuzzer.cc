#include "host/kube/selector.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

// The server is sent ToString(), so that has to mean what was written.
template <typename Selector>
void CheckRoundTrip(std::string_view text) {
  const auto object = json::JsonView::Trusted(
      R"({"metadata":{"name":"a","labels":{"a":"b","n":"7"}},"spec":{"nodeName":"x"}})");
  const auto selector = Selector::Parse(text);
  if (!selector) return Require(!selector.error().message.empty(), "a refusal has a cause");
  const auto again = Selector::Parse(selector->ToString());
  Require(again && *again == *selector, "a selector reads back as itself");
  Require(again->Matches(object) == selector->Matches(object), "equal selectors match alike");
}

}  // namespace

void Fuzz(std::string_view input) {
  CheckRoundTrip<kube::LabelSelector>(input);
  CheckRoundTrip<kube::FieldSelector>(input);
}

}  // namespace davit::test

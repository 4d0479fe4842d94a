// The input is a review from the API server, a NUL, and a plugin's answer to it.
#include "host/plugin/review/review.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

using json::JsonView;

plugin::Verdict Admit(const plugin::WebhookSpec& spec, const plugin::Review& review,
                      std::string_view answer) {
  Require(static_cast<bool>(JsonView::Parse(AdmissionRequest(0, spec, review))),
          "the hook's request is JSON");
  plugin::Verdict verdict = ReadAdmissionAnswer(spec, review, answer);
  Require(verdict.patch.empty() || JsonView::Parse(verdict.patch), "the patch is JSON");
  return verdict;
}

plugin::Verdict Convert(const plugin::Review& review, std::string_view answer) {
  plugin::Verdict verdict;
  for (const JsonView object : review.request["objects"].Elements()) {
    Require(static_cast<bool>(JsonView::Parse(ConversionRequest(0, review, object))),
            "the hook's request is JSON");
    verdict.converted.push_back(ReadConvertedObject(review, object, answer));
  }
  return verdict;
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::string_view body = input.substr(0, input.find('\0'));
  const std::string_view answer = input.substr(std::min(body.size() + 1, input.size()));
  static const auto labels =
      std::make_shared<cache::Projection>(cache::FieldSet{{"metadata", "labels"}});
  const plugin::WebhookSpec spec{.type = plugin::WebhookType::kMutating,
                                 .projection = input.size() % 2 == 0 ? labels : nullptr};
  for (const bool conversion : {false, true}) {
    const auto review = plugin::Review::Parse(body, conversion);
    if (!review) continue;
    plugin::Verdict verdict;
    try {
      verdict = conversion ? Convert(*review, answer) : Admit(spec, *review, answer);
    } catch (const base::StatusError& error) {
      verdict.error = error.what();
    }
    const std::string response = ReviewResponse(*review, verdict);
    Require(JsonView::Trusted(response)["response"]["uid"].String() == review->uid,
            "the response has the request's uid");
  }
}

}  // namespace davit::test

#include <optional>
#include <string>

#include "host/json/json_view.h"
#include "host/wire/list_decoder.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

constexpr size_t kObjectLimit = 300;

class Transcriber : public wire::ListDecoder {
 public:
  Transcriber() : ListDecoder({.max_object_bytes = kObjectLimit, .batch_bytes = 1}) {}

  std::string transcript;

 private:
  bool ReadItem(json::JsonScanner& scanner) override { return scanner.Value(item_, 0); }
  bool KeepItem() override {
    Require(item_.size() <= kObjectLimit, "no item passes the limit");
    Require(static_cast<bool>(json::JsonView::Parse(item_)), "every item is JSON");
    transcript.append(item_) += '\n';
    return true;
  }
  void OnSkipped(const wire::SkippedObject& object) override {
    Require(!object.name.empty(), "a skipped item has a name");
    transcript += "skipped " + object.name + '\n';
  }

  std::string_view item_;
};

// Nothing if the list is refused.
std::optional<std::string> Decode(std::string_view input, size_t piece_size) {
  Transcriber decoder;
  FeedInPieces(decoder, input, piece_size);
  const auto metadata = decoder.Finish();
  if (!metadata) return std::nullopt;
  return decoder.transcript + metadata->resource_version + '\n' + metadata->continue_token;
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::optional<std::string> whole = Decode(input, input.size());
  for (const size_t piece_size : {1, 7, 64}) {
    const std::optional<std::string> pieced = Decode(input, piece_size);
    Require(!pieced || !whole || pieced == whole, "the cuts do not change the items");
    // A member other than the items is held to the limit only while it is incomplete.
    Require(input.size() > kObjectLimit || pieced == whole, "the cuts do not change the verdict");
  }
}

}  // namespace davit::test

#include <string>

#include "host/wire/watch_decoder.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

constexpr size_t kObjectLimit = 300;

class Transcriber : public wire::WatchDecoder {
 public:
  Transcriber() : WatchDecoder(kObjectLimit) {}

  std::string transcript;

 private:
  bool OnEvent(wire::WatchEventType type, json::JsonView object) override {
    Require(object.text().size() <= kObjectLimit, "no object passes the limit");
    Require(object.is_object() && json::JsonView::Parse(object.text()), "it is a JSON object");
    transcript += std::to_string(static_cast<int>(type)).append(object.text()) + '\n';
    return true;
  }
  bool OnSkipped(wire::WatchEventType type, const wire::SkippedObject& object) override {
    Require(!object.name.empty(), "a skipped object has a name");
    transcript += std::to_string(static_cast<int>(type)) + " skipped " + object.name + '\n';
    return true;
  }
};

std::string Decode(std::string_view input, size_t piece_size) {
  Transcriber decoder;
  FeedInPieces(decoder, input, piece_size);
  return decoder.transcript + (decoder.broken() ? "broken" : "");
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::string whole = Decode(input, input.size());
  for (const size_t piece_size : {1, 7, 64}) {
    Require(Decode(input, piece_size) == whole, "the cuts do not change the events");
  }
}

}  // namespace davit::test

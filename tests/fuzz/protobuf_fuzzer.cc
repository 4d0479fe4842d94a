#include <array>
#include <string>

#include "host/json/json_view.h"
#include "host/protobuf/transcoder.h"
#include "host/schema/builtin.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

class Collector : public net::BodySink {
 public:
  bool OnData(std::string_view bytes) override {
    json += bytes;
    return true;
  }

  std::string json;
};

// Returns all that it passed on.
template <typename Transcoder>
std::string Transcode(const protobuf::ObjectDecoder& decoder, std::string_view input,
                      size_t piece_size) {
  Collector collector;
  Transcoder transcoder(decoder, collector);
  FeedInPieces(transcoder, input, piece_size);
  return transcoder.reply_was_json() ? "" : collector.json;
}

}  // namespace

void Fuzz(std::string_view input) {
  static const protobuf::Table table(schema::BuiltinTableText());
  static const std::array kinds = {
      table.Find({"", "v1", "pods"}),
      table.Find({"apiextensions.k8s.io", "v1", "customresourcedefinitions"})};
  static const std::array projections = {
      cache::Projection({cache::FieldPath(), {"metadata", "managedFields"}}),
      cache::Projection({{"metadata", "labels", "a"}, {"spec", "containers", "*", "image"}})};
  protobuf::ErrorBodyAsJson(std::string(input));
  for (const protobuf::Message* const kind : kinds) {
    for (const cache::Projection& projection : projections) {
      protobuf::ObjectDecoder decoder(*kind, projection.root());
      if (std::string json; decoder.Append(input, json)) {
        const auto parsed = json::JsonView::Parse(json);
        Require(parsed || parsed.error().kind == base::ErrorKind::kTooLarge,
                "an object becomes JSON");
      }
      Require(Transcode<protobuf::ListTranscoder>(decoder, input, 7) ==
                  Transcode<protobuf::ListTranscoder>(decoder, input, input.size()),
              "the cuts do not change a list");
      const std::string events = Transcode<protobuf::WatchTranscoder>(decoder, input, 7);
      Require(events.empty() || events.ends_with("}\n"), "no half of an event is passed on");
    }
  }
}

}  // namespace davit::test

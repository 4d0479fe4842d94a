#include <optional>
#include <string>
#include <vector>

#include "host/net/reply_reader.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

constexpr size_t kBodyLimit = 100;

// Gives its bytes in pieces, and is then closed.
class MemoryStream : public net::Stream {
 public:
  MemoryStream(std::string_view bytes, size_t piece_size) : rest_(bytes), piece_size_(piece_size) {}

  base::Result<std::string_view> Receive(const net::Call& /*call*/) override {
    const std::string_view piece = rest_.substr(0, piece_size_);
    rest_.remove_prefix(piece.size());
    piece_ = std::vector<char>(piece.begin(), piece.end());
    return std::string_view(piece_.data(), piece_.size());
  }
  base::Status Send(std::string_view /*bytes*/, const net::Call& /*call*/) override {
    return base::Ok{};
  }
  bool IsQuiet() const override { return false; }

 private:
  std::string_view rest_;
  size_t piece_size_;
  std::vector<char> piece_;  // Allocated anew for each piece, so that a late read is noticed.
};

struct Collector : net::BodySink {
  bool OnData(std::string_view bytes) override {
    body += bytes;
    return true;
  }
  std::string body;
};

// Nothing if the reply is refused.
std::optional<std::string> Read(std::string_view method, std::string_view input, size_t piece_size,
                                Collector* sink = nullptr) {
  MemoryStream stream(input, piece_size);
  const net::CallOptions options{.max_reply_bytes = kBodyLimit};
  net::ReplyReader reader(method, sink);
  const auto reply = reader.Read(stream, net::Call(options));
  Require(reader.started() == !input.empty(), "the reader knows whether a byte has arrived");
  if (!reply) {
    Require(!reader.reusable(), "a connection is not reused after a fault");
    return std::nullopt;
  }
  Require(reply->status / 100 != 1, "an interim reply is passed over");
  Require(reply->body.size() <= kBodyLimit, "no body passes the limit");
  Require(method != "HEAD" || reply->body.empty(), "a reply to HEAD has no body");
  std::string transcript = std::to_string(reply->status) + '\n';
  for (const net::Header& header : reply->headers) {
    transcript += header.name + ": " + header.value + '\n';
  }
  if (sink == nullptr) return transcript + reply->body;
  Require(reply->ok() ? reply->body.empty() : sink->body.empty(), "only a 2xx body is streamed");
  return transcript + reply->body + sink->body;
}

}  // namespace

void Fuzz(std::string_view input) {
  for (const std::string_view method : {"GET", "HEAD"}) {
    const std::optional<std::string> whole = Read(method, input, input.size());
    for (const size_t piece_size : {1, 7}) {
      Require(Read(method, input, piece_size) == whole, "the cuts do not change the reply");
    }
    // A streamed body has no limit.
    Collector sink;
    const std::optional<std::string> streamed = Read(method, input, input.size(), &sink);
    Require(sink.body.size() > kBodyLimit || streamed == whole, "a sink gets the same body");
  }
}

}  // namespace davit::test

#include "host/net/reply_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>

namespace davit::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

// Beast's parser, which passes body bytes to the sink without copying them.
class Parser final : public http::basic_parser<false> {
 public:
  Parser(std::string_view method, BodySink* sink, HeaderNames wanted, size_t max_body_bytes)
      : sink_(sink), wanted_(wanted), max_body_bytes_(max_body_bytes) {
    header_limit(kMaxReplyHeaderBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(method == "HEAD" || method == "CONNECT");
  }

  bool finished() const { return is_done() || stopped_; }
  Response& response() { return response_; }

  // Takes bytes off `input` until it is empty or the reply is finished.
  base::Status Feed(std::string_view& input) {
    while (!input.empty() && !finished()) {
      const error_code error = unfinished_.empty() ? Parse(input) : ContinueLine(input);
      if (error == http::error::body_limit) return TooLarge("body", max_body_bytes_);
      if (error == http::error::header_limit || unfinished_.size() > kMaxReplyHeaderBytes) {
        return TooLarge("header", kMaxReplyHeaderBytes);
      }
      if (error && error != http::error::need_more) {
        return base::Error{base::ErrorKind::kNetwork, "malformed HTTP reply: " + error.message()};
      }
    }
    return base::Ok{};
  }

  base::Status FeedEnd() {
    error_code error;
    if (is_header_done()) put_eof(error);
    if (is_done()) return base::Ok{};
    return base::Error{base::ErrorKind::kNetwork,
                       got_some() ? "the connection was closed in the middle of the reply"
                                  : "the connection was closed without a reply"};
  }

 private:
  static base::Error TooLarge(std::string_view part, size_t limit) {
    return {base::ErrorKind::kTooLarge,
            fmt::format("the reply's {} is larger than the limit of {} bytes", part, limit)};
  }

  error_code Parse(std::string_view& input) {
    error_code error;
    input.remove_prefix(put(boost::asio::const_buffer(input.data(), input.size()), error));
    if (error == http::error::need_more) unfinished_ = std::exchange(input, {});
    return error;
  }

  // Beast needs a header or a chunk's frame in one piece. Both end with a line, so adding one line
  // at a time never copies body bytes.
  error_code ContinueLine(std::string_view& input) {
    const std::string_view line = input.substr(0, std::min(input.find('\n'), input.size()) + 1);
    unfinished_ += line;
    input.remove_prefix(line.size());
    error_code error;
    unfinished_.erase(0, put(boost::asio::buffer(unfinished_), error));
    return error;
  }

  size_t Deliver(std::string_view bytes, error_code& error) {
    if (sink_ != nullptr) {
      stopped_ = !bytes.empty() && !sink_->OnData(bytes);
    } else if (bytes.size() > max_body_bytes_ - response_.body.size()) {
      error = http::error::body_limit;
    } else {
      response_.body += bytes;
    }
    return bytes.size();
  }

  void on_response_impl(int code, string_view /*reason*/, int /*version*/,
                        error_code& /*error*/) override {
    response_.status = code;
  }
  void on_field_impl(http::field /*field*/, string_view name, string_view value,
                     error_code& /*error*/) override {
    const auto is_it = [&](std::string_view wanted) { return IsSameHeader(name, wanted); };
    if (!wanted_.empty() && std::ranges::none_of(wanted_, is_it)) return;
    response_.headers.push_back({std::string(name), std::string(value)});
  }
  void on_header_impl(error_code& error) override {
    if (!response_.ok()) sink_ = nullptr;
    const std::uint64_t length = is_done() ? 0 : content_length().value_or(0);
    if (sink_ != nullptr) {
      sink_->OnOpen();
    } else if (length > max_body_bytes_) {
      error = http::error::body_limit;
    } else {
      response_.body.reserve(length);
    }
  }
  size_t on_body_impl(string_view body, error_code& error) override { return Deliver(body, error); }
  size_t on_chunk_body_impl(std::uint64_t /*remaining*/, string_view body,
                            error_code& error) override {
    return Deliver(body, error);
  }
  void on_request_impl(http::verb /*verb*/, string_view /*method*/, string_view /*target*/,
                       int /*version*/, error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, string_view /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  BodySink* sink_;
  HeaderNames wanted_;
  size_t max_body_bytes_;
  Response response_;
  std::string unfinished_;
  bool stopped_ = false;
};

}  // namespace

base::Result<Response> ReplyReader::Read(Stream& stream, const Call& call) {
  std::string_view input;
  while (true) {
    Parser parser(method_, sink_, wanted_, call.options().max_reply_bytes);
    while (!parser.finished()) {
      if (input.empty()) {
        const auto received = stream.Receive(call);
        if (!received) return received.error();
        input = *received;
        started_ = started_ || !input.empty();
      }
      if (auto fed = input.empty() ? parser.FeedEnd() : parser.Feed(input); !fed) {
        return fed.error();
      }
    }
    if (parser.response().status / 100 == 1) continue;
    reusable_ = parser.is_done() && parser.keep_alive() && input.empty();
    return std::move(parser.response());
  }
}

}  // namespace davit::net

#pragma once

#include "host/net/http.h"
#include "host/net/stream.h"

namespace davit::net {

inline constexpr size_t kMaxReplyHeaderBytes = size_t{256} << 10U;

// Reads one HTTP/1.1 reply from a stream, skipping 1xx replies.
class ReplyReader {
 public:
  // `method` is the request's. With a `sink`, a 2xx body goes there and not into the Response.
  // With `wanted` headers, the others are left out of it.
  ReplyReader(std::string_view method, BodySink* sink, HeaderNames wanted = {})
      : method_(method), sink_(sink), wanted_(wanted) {}

  base::Result<Response> Read(Stream& stream, const Call& call);

  // Whether any byte has arrived.
  bool started() const { return started_; }
  // Whether the stream can carry another request.
  bool reusable() const { return reusable_; }

 private:
  std::string_view method_;
  BodySink* sink_;
  HeaderNames wanted_;
  bool started_ = false;
  bool reusable_ = false;
};

}  // namespace davit::net

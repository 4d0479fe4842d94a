#pragma once

#include "host/net/http.h"
#include "host/net/stream.h"

namespace davit::net {

inline constexpr size_t kMaxReplyHeaderBytes = size_t{256} << 10U;

// Reads one HTTP/1.1 reply off a stream, passing over interim ones.
class ReplyReader {
 public:
  // `method` is the request's. With a `sink`, a 2xx body goes there and not into the Response.
  ReplyReader(std::string_view method, BodySink* sink) : method_(method), sink_(sink) {}

  base::Result<Response> Read(Stream& stream, const Call& call);

  // Whether any byte has arrived.
  bool started() const { return started_; }
  // Whether the stream can carry another request.
  bool reusable() const { return reusable_; }

 private:
  std::string_view method_;
  BodySink* sink_;
  bool started_ = false;
  bool reusable_ = false;
};

}  // namespace davit::net

#pragma once

#include <cstddef>
#include <memory>

#include "host/net/stream.h"

namespace davit::net {

// One client's connections that are kept for reuse. Their number is bounded for the client and for
// the whole process; past either bound, the oldest is closed. Thread-safe.
class IdleConnections {
 public:
  IdleConnections() = default;
  IdleConnections(const IdleConnections&) = delete;
  IdleConnections& operator=(const IdleConnections&) = delete;
  ~IdleConnections() { Clear(); }

  // The newest that is still usable, or null.
  std::unique_ptr<Stream> Take();
  void Keep(std::unique_ptr<Stream> stream);
  void Clear();

 private:
  struct All;

  std::unique_ptr<Stream> TakeNewest();

  size_t count_ = 0;  // Under the mutex of All.
};

}  // namespace davit::net

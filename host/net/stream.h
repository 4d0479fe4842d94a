#pragma once

#include <string_view>

#include "host/base/result.h"
#include "host/net/call.h"

namespace davit::net {

// A connection. Its operations block within the bounds of `call`. For one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // The next bytes, which stay valid until the next Receive. Empty when the peer has closed.
  virtual base::Result<std::string_view> Receive(const Call& call) = 0;
  // Sends all of `bytes`.
  virtual base::Status Send(std::string_view bytes, const Call& call) = 0;
  // Whether the peer has neither closed nor sent anything that is still unread. Does not block.
  virtual bool IsQuiet() const = 0;
};

}  // namespace davit::net

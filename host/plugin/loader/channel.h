// The protocol between the host and an isolated plugin's process. Both ends are the same program,
// so the format is not stable.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/base/result.h"
#include "host/net/socket_quota.h"
#include "host/os/unique_fd.h"
#include "host/plugin/abi/runner.h"

namespace davit::plugin {

// The child's descriptors.
inline constexpr int kControlDescriptor = 3;
inline constexpr int kBinaryDescriptor = 4;

enum class FrameType : std::uint32_t {
  kCall,    // To the child: run the hook `code`.
  kReturn,  // To the host: it ended with the status `code`.
  kInvoke,  // To the host: run the operation `code`.
  kReply,   // To the child: it ended with the status `code`.
  kRefuse,  // Either way: nobody will serve this channel. The payload says why.
};

struct Frame {
  FrameType type = FrameType::kCall;
  std::uint32_t code = 0;
  std::string key;
  std::string payload;
};

inline constexpr base::TimePoint kNoDeadline = base::TimePoint::max();

// Carries one call at a time: each side sends one frame, then waits for one.
class Channel {
 public:
  explicit Channel(os::UniqueFd socket, net::SocketQuota::Permit permit = nullptr)
      : permit_(std::move(permit)), socket_(std::move(socket)) {}

  bool Send(FrameType type, std::uint32_t code, std::string_view payload, std::string_view key = {},
            base::TimePoint deadline = kNoDeadline);
  // Nullopt if the peer is gone, sends a malformed frame, or sends no whole frame by `deadline`.
  std::optional<Frame> Receive(base::TimePoint deadline = kNoDeadline);
  // Ends a Send or Receive on another thread.
  void Break();

  // The host's side: answers kInvoke frames until another kind arrives.
  std::optional<Frame> Serve(OperationSink& operations, base::TimePoint deadline = kNoDeadline);
  // The child's side. After an error the channel is of no more use.
  base::Result<davit_status> Invoke(std::uint32_t operation, std::string_view request,
                                    std::string& reply);

 private:
  // The size read, or 0.
  size_t ReadSome(char* into, size_t size, base::TimePoint deadline);

  net::SocketQuota::Permit permit_;
  os::UniqueFd socket_;
};

// The control socket between the two processes. Each side opens one channel over it for each
// concurrent call, and the other serves each channel on a thread. Thread-safe.
//
// An error is kNetwork if the link is broken. Any other is a lack of resources, and may pass.
class Link {
 public:
  explicit Link(os::UniqueFd socket) : socket_(std::move(socket)) {}

  static base::Result<std::pair<os::UniqueFd, os::UniqueFd>> NewSockets();

  int descriptor() const { return socket_.get(); }

  // An idle channel or a new one, for one call.
  base::Result<std::shared_ptr<Channel>> Borrow();
  // The same, but waits for an idle one while the process's budget of sockets allows no new one.
  // The channel must not outlive the link.
  base::Result<std::shared_ptr<Channel>> BorrowWithinBudget();
  void Return(std::shared_ptr<Channel> channel);
  // Waits for the other side to open a channel.
  base::Result<std::shared_ptr<Channel>> Accept();
  // Breaks the link and all its channels.
  void Break();

 private:
  base::Result<std::shared_ptr<Channel>> Open(net::SocketQuota::Permit permit);
  base::Result<std::shared_ptr<Channel>> AddChannel(os::UniqueFd socket,
                                                    net::SocketQuota::Permit permit = nullptr);

  net::SocketQuota quota_;
  os::UniqueFd socket_;
  base::Mutex mutex_;
  bool broken_ GUARDED_BY(mutex_) = false;
  std::vector<std::weak_ptr<Channel>> all_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Channel>> idle_ GUARDED_BY(mutex_);
  std::condition_variable returned_;
};

}  // namespace davit::plugin

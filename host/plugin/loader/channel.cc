#include "host/plugin/loader/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace davit::plugin {
namespace {

struct FrameHeader {
  FrameType type;
  std::uint32_t code;
  std::uint32_t key_size;
  std::uint32_t payload_size;
};

constexpr size_t kMaxFrameBytes = size_t{1} << 30U;

// A frame from a child holds at most one request or answer, which may be wrapped in a message.
size_t MaxBytes(FrameType type) {
  return type == FrameType::kCall || type == FrameType::kReply ? kMaxFrameBytes
                                                               : 2 * kMaxRequestBytes;
}

base::Error Broken() { return {base::ErrorKind::kNetwork, "the other process is gone"}; }

base::Error SocketError(int error) {
  return {base::ErrorKind::kFailed,
          "cannot open a socket between the host and a plugin's process: " +
              std::generic_category().message(error)};
}

// False once `deadline` has passed.
bool AwaitReady(int socket, decltype(pollfd::events) events, base::TimePoint deadline) {
  if (deadline == kNoDeadline) return true;  // The call itself waits.
  while (true) {
    const base::Duration left =
        std::min<base::Duration>(deadline - base::SystemClock().Now(), std::chrono::hours(1));
    if (left <= base::Duration()) return false;
    pollfd entry{.fd = socket, .events = events};
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(left);
    if (poll(&entry, 1, static_cast<int>(timeout.count())) > 0) return true;
  }
}

iovec PartOf(std::string_view bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

// A message of one byte that carries one descriptor.
struct DescriptorMessage {
  DescriptorMessage() {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

std::shared_ptr<Channel> TakeLast(std::vector<std::shared_ptr<Channel>>& channels) {
  auto channel = std::move(channels.back());
  channels.pop_back();
  return channel;
}

}  // namespace

bool Channel::Send(FrameType type, std::uint32_t code, std::string_view payload,
                   std::string_view key, base::TimePoint deadline) {
  if (key.size() + payload.size() > kMaxFrameBytes) return false;
  const FrameHeader header{type, code, static_cast<std::uint32_t>(key.size()),
                           static_cast<std::uint32_t>(payload.size())};
  std::array<std::string_view, 3> rest = {
      {{reinterpret_cast<const char*>(&header), sizeof header}, key, payload}};
  const int flags = deadline == kNoDeadline ? MSG_NOSIGNAL : MSG_NOSIGNAL | MSG_DONTWAIT;
  while (!std::ranges::all_of(rest, &std::string_view::empty)) {
    if (!AwaitReady(socket_.get(), POLLOUT, deadline)) return false;
    std::array parts = {PartOf(rest[0]), PartOf(rest[1]), PartOf(rest[2])};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message, flags));
    if (result <= 0) return false;
    size_t sent = result;
    for (std::string_view& part : rest) {
      const size_t taken = std::min(sent, part.size());
      part.remove_prefix(taken);
      sent -= taken;
    }
  }
  return true;
}

size_t Channel::ReadSome(char* into, size_t size, base::TimePoint deadline) {
  if (!AwaitReady(socket_.get(), POLLIN, deadline)) return 0;
  return std::max<ssize_t>(0, TEMP_FAILURE_RETRY(recv(socket_.get(), into, size, 0)));
}

std::optional<Frame> Channel::Receive(base::TimePoint deadline) {
  // Only one frame is ever under way, so reading past its header cannot reach another.
  std::array<char, 8192> first;
  size_t size = 0;
  while (size < sizeof(FrameHeader)) {
    const size_t more = ReadSome(first.data() + size, first.size() - size, deadline);
    if (more == 0) return std::nullopt;
    size += more;
  }
  FrameHeader header{};
  std::memcpy(&header, first.data(), sizeof header);
  std::string_view early(first.data() + sizeof header, size - sizeof header);
  const size_t total = size_t{header.key_size} + header.payload_size;
  if (header.type > FrameType::kRefuse || total > MaxBytes(header.type) || early.size() > total) {
    return std::nullopt;
  }

  const auto fill = [&](std::string& text, size_t wanted) {
    text.resize(wanted);
    size_t filled = early.copy(text.data(), wanted);
    early.remove_prefix(filled);
    while (filled < wanted) {
      const size_t more = ReadSome(text.data() + filled, wanted - filled, deadline);
      if (more == 0) return false;
      filled += more;
    }
    return true;
  };
  Frame frame{header.type, header.code};
  if (!fill(frame.key, header.key_size) || !fill(frame.payload, header.payload_size)) {
    return std::nullopt;
  }
  return frame;
}

void Channel::Break() { shutdown(socket_.get(), SHUT_RDWR); }

std::optional<Frame> Channel::Serve(OperationSink& operations, base::TimePoint deadline) {
  while (true) {
    std::optional<Frame> frame = Receive(deadline);
    if (!frame || frame->type != FrameType::kInvoke) return frame;
    std::string reply;
    const davit_status status = operations.Invoke(frame->code, frame->payload, reply);
    if (!Send(FrameType::kReply, status, reply, {}, deadline)) return std::nullopt;
  }
}

base::Result<davit_status> Channel::Invoke(std::uint32_t operation, std::string_view request,
                                           std::string& reply) {
  // If the other side has closed the channel, its refusal can still be read.
  if (!Send(FrameType::kInvoke, operation, request)) Break();
  auto frame = Receive();
  if (!frame) {
    return base::Failed("the host is gone, or has no descriptor left");
  }
  if (frame->type != FrameType::kReply) return base::Failed(frame->payload);
  reply = std::move(frame->payload);
  return frame->code;
}

base::Result<std::pair<os::UniqueFd, os::UniqueFd>> Link::NewSockets() {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SocketError(errno);
  }
  return std::pair(os::UniqueFd(ends[0]), os::UniqueFd(ends[1]));
}

base::Result<std::shared_ptr<Channel>> Link::Borrow() {
  base::MutexLock lock(mutex_);
  if (broken_) return Broken();
  if (!idle_.empty()) return TakeLast(idle_);
  lock.unlock();
  return Open(nullptr);
}

base::Result<std::shared_ptr<Channel>> Link::BorrowWithinBudget() {
  base::MutexLock lock(mutex_);
  while (!broken_) {
    if (!idle_.empty()) return TakeLast(idle_);
    if (auto permit = quota_.TryAcquire()) {
      lock.unlock();
      return Open(std::move(permit));
    }
    returned_.wait_for(lock, std::chrono::seconds(1));  // The budget may have more by then.
  }
  return Broken();
}

base::Result<std::shared_ptr<Channel>> Link::Open(net::SocketQuota::Permit permit) {
  auto ends = NewSockets();
  if (!ends) return ends.error();
  auto& [ours, theirs] = *ends;
  DescriptorMessage transfer;
  cmsghdr* const rights = CMSG_FIRSTHDR(&transfer.message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int sent = theirs.get();
  std::memcpy(CMSG_DATA(rights), &sent, sizeof sent);
  if (TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &transfer.message, MSG_NOSIGNAL)) <= 0) {
    return errno == EPIPE || errno == ECONNRESET ? Broken() : SocketError(errno);
  }
  return AddChannel(std::move(ours), std::move(permit));
}

void Link::Return(std::shared_ptr<Channel> channel) {
  const base::MutexLock lock(mutex_);
  idle_.push_back(std::move(channel));
  returned_.notify_one();
}

base::Result<std::shared_ptr<Channel>> Link::Accept() {
  DescriptorMessage transfer;
  if (TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &transfer.message, MSG_CMSG_CLOEXEC)) <= 0) {
    return Broken();
  }
  if ((transfer.message.msg_flags & MSG_CTRUNC) != 0) return SocketError(EMFILE);
  const cmsghdr* const rights = CMSG_FIRSTHDR(&transfer.message);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return Broken();
  int received = -1;
  std::memcpy(&received, CMSG_DATA(rights), sizeof received);
  return AddChannel(os::UniqueFd(received));
}

void Link::Break() {
  const base::MutexLock lock(mutex_);
  broken_ = true;
  returned_.notify_all();
  shutdown(socket_.get(), SHUT_RDWR);
  for (const auto& known : all_) {
    if (const auto channel = known.lock()) channel->Break();
  }
}

base::Result<std::shared_ptr<Channel>> Link::AddChannel(os::UniqueFd socket,
                                                        net::SocketQuota::Permit permit) {
  const base::MutexLock lock(mutex_);
  if (broken_) return Broken();
  if (all_.size() == all_.capacity()) {
    std::erase_if(all_, [](const auto& known) { return known.expired(); });
  }
  auto channel = std::make_shared<Channel>(std::move(socket), std::move(permit));
  all_.push_back(channel);
  return channel;
}

}  // namespace davit::plugin

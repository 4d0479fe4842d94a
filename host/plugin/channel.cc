#include "host/plugin/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace davit::plugin {
namespace {

struct FrameHeader {
  FrameType type;
  std::uint32_t code;
  std::uint32_t key_size;
  std::uint32_t payload_size;
};

constexpr size_t kMaxFrameBytes = size_t{1} << 30U;

template <typename Call>
ssize_t Uninterrupted(Call call) {
  while (true) {
    const ssize_t result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

// A message of one byte that carries one descriptor.
struct Envelope {
  Envelope() {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

}  // namespace

bool Channel::Send(FrameType type, std::uint32_t code, std::string_view payload,
                   std::string_view key) {
  if (key.size() + payload.size() > kMaxFrameBytes) return false;
  const FrameHeader header{type, code, static_cast<std::uint32_t>(key.size()),
                           static_cast<std::uint32_t>(payload.size())};
  std::string bytes;
  bytes.reserve(sizeof header + key.size() + payload.size());
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(key).append(payload);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent =
        Uninterrupted([&] { return send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL); });
    if (sent <= 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

std::optional<Frame> Channel::Receive() {
  const auto read = [this](char* into, size_t most) {
    return Uninterrupted([&] { return recv(socket_.get(), into, most, 0); });
  };
  // Only one frame is ever under way, so reading past its header cannot reach another.
  std::array<char, 8192> first;
  size_t size = 0;
  while (size < sizeof(FrameHeader)) {
    const ssize_t more = read(first.data() + size, first.size() - size);
    if (more <= 0) return std::nullopt;
    size += more;
  }
  FrameHeader header{};
  std::memcpy(&header, first.data(), sizeof header);
  const size_t total = size_t{header.key_size} + header.payload_size;
  size -= sizeof header;
  if (total > kMaxFrameBytes || size > total) return std::nullopt;

  std::string body(first.data() + sizeof header, size);
  body.resize(total);
  while (size < total) {
    const ssize_t more = read(body.data() + size, total - size);
    if (more <= 0) return std::nullopt;
    size += more;
  }
  std::string key = body.substr(0, header.key_size);
  body.erase(0, header.key_size);
  return Frame{header.type, header.code, std::move(key), std::move(body)};
}

void Channel::Break() { shutdown(socket_.get(), SHUT_RDWR); }

std::optional<Frame> Channel::Serve(OperationSink& operations) {
  while (true) {
    std::optional<Frame> frame = Receive();
    if (!frame || frame->type != FrameType::kInvoke) return frame;
    std::string reply;
    const davit_status status = operations.Invoke(frame->code, frame->payload, reply);
    if (!Send(FrameType::kReply, status, reply)) return std::nullopt;
  }
}

davit_status Channel::Invoke(std::uint32_t operation, std::string_view request,
                             std::string& reply) {
  auto frame = Send(FrameType::kInvoke, operation, request) ? Receive() : std::nullopt;
  if (!frame) return DAVIT_CANCELLED;
  reply = std::move(frame->payload);
  return frame->code;
}

std::pair<base::UniqueFd, base::UniqueFd> Link::NewSockets() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {base::UniqueFd(ends[0]), base::UniqueFd(ends[1])};
}

std::shared_ptr<Channel> Link::Borrow() {
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      auto channel = std::move(idle_.back());
      idle_.pop_back();
      return channel;
    }
  }
  auto [ours, theirs] = NewSockets();
  if (!ours) return nullptr;
  Envelope envelope;
  cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int sent = theirs.get();
  std::memcpy(CMSG_DATA(rights), &sent, sizeof sent);
  if (Uninterrupted([&] { return sendmsg(socket_.get(), &envelope.message, MSG_NOSIGNAL); }) <= 0) {
    return nullptr;
  }
  return Keep(std::move(ours));
}

void Link::Return(std::shared_ptr<Channel> channel) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(channel));
}

std::shared_ptr<Channel> Link::Accept() {
  Envelope envelope;
  if (Uninterrupted([&] { return recvmsg(socket_.get(), &envelope.message, MSG_CMSG_CLOEXEC); }) <=
      0) {
    return nullptr;
  }
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.message);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return nullptr;
  int received = -1;
  std::memcpy(&received, CMSG_DATA(rights), sizeof received);
  return Keep(base::UniqueFd(received));
}

void Link::Break() {
  const std::lock_guard lock(mutex_);
  broken_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  for (const auto& channel : all_) channel->Break();
}

std::shared_ptr<Channel> Link::Keep(base::UniqueFd socket) {
  const std::lock_guard lock(mutex_);
  if (broken_) return nullptr;
  return all_.emplace_back(std::make_shared<Channel>(std::move(socket)));
}

}  // namespace davit::plugin

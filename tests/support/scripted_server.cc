#include "tests/support/scripted_server.h"

#include <fmt/core.h>
#include <poll.h>

#include <sstream>

namespace davit::test {
namespace {

std::string Head(int status, const net::Headers& headers, std::string_view framing) {
  std::string head = fmt::format("HTTP/1.1 {} Scripted\r\n", status);
  if (!net::FindHeader(headers, "Content-Type")) head += "Content-Type: application/json\r\n";
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return fmt::format("{}{}\r\n\r\n", head, framing);
}

net::Request ParseHead(const std::string& head) {
  net::Request request;
  std::istringstream lines(head);
  std::string line;
  std::getline(lines >> request.method >> request.target, line);
  while (std::getline(lines, line, '\r') && lines.get() == '\n') {
    const size_t colon = line.find(':');
    const size_t value = line.find_first_not_of(": ", colon);
    if (value != line.npos) request.headers.push_back({line.substr(0, colon), line.substr(value)});
  }
  return request;
}

// Takes one request off the connection. Clients here give a body's length, and never send chunks.
std::optional<net::Request> ReadRequest(int socket, std::string& buffer) {
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  while (buffer.find(kEndOfHead) == std::string::npos) {
    if (!ReceiveSome(socket, buffer)) return std::nullopt;
  }
  const size_t head_size = buffer.find(kEndOfHead) + kEndOfHead.size();
  net::Request request = ParseHead(buffer.substr(0, head_size));
  const size_t body_size =
      std::stoul(std::string(net::FindHeader(request.headers, "Content-Length").value_or("0")));
  while (buffer.size() < head_size + body_size) {
    if (!ReceiveSome(socket, buffer)) return std::nullopt;
  }
  request.body = buffer.substr(head_size, body_size);
  buffer.erase(0, head_size + body_size);
  return request;
}

}  // namespace

std::string StatusJson(int code, std::string_view reason) {
  return fmt::format(R"({{"kind":"Status","apiVersion":"v1","metadata":{{}},"status":"Failure",)"
                     R"("message":"scripted {0}","reason":"{0}","code":{1}}})",
                     reason, code);
}

bool Responder::Send(int status, std::string_view body, const net::Headers& headers) {
  complete_ = true;
  return SendRaw(
      Head(status, headers, fmt::format("Content-Length: {}", body.size())).append(body));
}

bool Responder::SendStatus(int status, std::string_view reason, const net::Headers& headers) {
  return Send(status, StatusJson(status, reason), headers);
}

bool Responder::BeginStream(int status, const net::Headers& headers) {
  return SendRaw(Head(status, headers, "Transfer-Encoding: chunked"));
}

bool Responder::Write(std::string_view chunk) {
  return chunk.empty() || SendRaw(fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk));
}

bool Responder::EndStream() {
  complete_ = true;
  return SendRaw("0\r\n\r\n");
}

bool Responder::Pause(std::chrono::milliseconds duration) const {
  pollfd hang_up{.fd = socket_, .events = POLLRDHUP};
  return TEMP_FAILURE_RETRY(poll(&hang_up, 1, static_cast<int>(duration.count()))) == 0;
}

ScriptedServer::ScriptedServer(Script script)
    : script_(std::move(script)),
      server_([this](int socket, const std::stop_token& /*stop*/) { Serve(socket); }) {}

std::vector<net::Request> ScriptedServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void ScriptedServer::Serve(int socket) {
  std::string buffer;
  while (const std::optional<net::Request> request = ReadRequest(socket, buffer)) {
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(*request);
    }
    Responder responder(socket);
    script_(*request, responder);
    if (!responder.complete()) return;
  }
}

}  // namespace davit::test

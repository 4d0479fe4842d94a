#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "host/net/http.h"
#include "tests/support/socket_server.h"

namespace davit::test {

// Writes the response to one request. The connection is kept only after Send or EndStream; if the
// script returns in any other state, it is closed. Each call is false if the client is gone.
class Responder {
 public:
  explicit Responder(int socket) : socket_(socket) {}

  // The content type is JSON unless `headers` gives one.
  bool Send(int status, std::string_view body, const net::Headers& headers = {});
  // Sends a failure Status, as the API server does.
  bool SendStatus(int status, std::string_view reason, const net::Headers& headers = {});

  // A chunked reply.
  bool BeginStream(int status = 200, const net::Headers& headers = {});
  bool Write(std::string_view chunk);
  bool EndStream();

  // Bytes that need not be HTTP.
  bool SendRaw(std::string_view bytes) const { return SendAll(socket_, bytes); }
  // Sends nothing for that long, or until the client disconnects or the server stops.
  bool Pause(std::chrono::milliseconds duration = std::chrono::hours(1)) const;

  bool complete() const { return complete_; }

 private:
  int socket_;
  bool complete_ = false;
};

// The JSON of a failure Status.
std::string StatusJson(int code, std::string_view reason);

// Plain HTTP on loopback, answered by a script. Thread-safe.
class ScriptedServer {
 public:
  // Runs on the connection's own thread, so it may block, and may run several times at once.
  using Script = std::function<void(const net::Request&, Responder&)>;

  explicit ScriptedServer(Script script);

  std::string address() const { return server_.address(); }
  std::string url() const { return "http://" + address(); }
  // Every request so far, oldest first.
  std::vector<net::Request> requests() const;

 private:
  void Serve(int socket);

  Script script_;
  mutable std::mutex mutex_;
  std::vector<net::Request> requests_;
  SocketServer server_;
};

}  // namespace davit::test

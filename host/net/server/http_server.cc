#include "host/net/server/http_server.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <future>
#include <sstream>

#include "host/net/server/server_socket.h"
#include "host/net/url.h"
#include "host/observe/log.h"
#include "host/os/thread.h"

namespace davit::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// Naming the executor spares the type erasure of Asio's default one.
using Executor = asio::io_context::executor_type;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;

void CloseOnExec(int fd) { fcntl(fd, F_SETFD, FD_CLOEXEC); }

constexpr size_t kReadBytes = size_t{16} << 10U;

Response InternalError(const std::exception& error) {
  observe::Logger().Error("cannot answer an HTTP request", {{"error", error.what()}});
  return PlainText(500, "internal error\n");
}

// What a server's sessions share. For the server's thread only.
struct Shared {
  HttpServer::AsyncHandler handler;
  ServerOptions options;
  size_t request_bytes = 0;  // Counted against options.total_bytes.
};

// One client's connection. Its timer keeps it alive until Close.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Socket socket, const ServerCertificate* certificate, Shared& server)
      : socket_(std::move(socket)),
        stream_(socket_.native_handle(), certificate),
        timer_(socket_.get_executor()),
        server_(server),
        options_(server.options) {}

  void BeginRequest() {
    parser_.emplace();
    parser_->header_limit(options_.header_bytes);
    parser_->body_limit(options_.body_bytes);
    parser_->eager(true);
    SetTimer(options_.timeout);
    Continue(Next::kContinue, &Session::Read);
  }

  // Sessions that wait for the handler sort last.
  auto staleness() const { return std::pair(handling_, waiting_since_); }

  bool has_request() const { return socket_.is_open() && !idle_ && !discarding_; }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    EndRequest();
  }

 private:
  using Next = ServerSocket::Next;
  using Step = void (Session::*)();

  // Always through the event loop, so that no client can keep the thread to itself.
  void Continue(Next next, Step step) {
    if (next == Next::kClose) return Close();
    auto resume = [self = shared_from_this(), step](error_code /*error*/ = {}) {
      if (self->socket_.is_open()) ((*self).*step)();
    };
    if (next == Next::kContinue) {
      asio::post(socket_.get_executor(), std::move(resume));
    } else {
      socket_.async_wait(next == Next::kAwaitReadable ? Socket::wait_read : Socket::wait_write,
                         std::move(resume));
    }
  }

  void SetTimer(base::Duration timeout) {
    waiting_since_ = Timer::clock_type::now();
    timer_.expires_at(waiting_since_ + timeout);
    timer_.async_wait([self = shared_from_this(), expiry = timer_.expiry()](error_code cancelled) {
      // A timer that had already fired when it was set again is not cancelled.
      if (!cancelled && self->timer_.expiry() == expiry) self->OnTimeout();
    });
  }

  void OnTimeout() {
    if (!on_expiry_) return Close();
    SetTimer(options_.timeout);
    std::exchange(on_expiry_, nullptr)();
  }

  void Read() {
    if (buffer_.size() > 0 && Parse()) return;
    const auto room = buffer_.prepare(kReadBytes);
    const auto [bytes, next] = stream_.Read({static_cast<char*>(room.data()), room.size()});
    buffer_.commit(bytes);
    const bool idle = buffer_.size() == 0 && !parser_->got_some() && !stream_.in_handshake();
    if (idle) buffer_.shrink_to_fit();
    if (std::exchange(idle_, idle) != idle && options_.idle_timeout) {
      SetTimer(idle ? *options_.idle_timeout : options_.timeout);
    }
    if (bytes == 0 || !Parse()) Continue(next, &Session::Read);
  }

  // False if the request needs more bytes.
  bool Parse() {
    error_code error;
    const size_t used = parser_->put(buffer_.data(), error);
    buffer_.consume(used);
    request_bytes_ += used;
    server_.request_bytes += used;
    if (error == http::error::header_limit || buffer_.size() > options_.header_bytes + kReadBytes) {
      Refuse(431, fmt::format("the header is larger than {} bytes\n", options_.header_bytes));
    } else if (error == http::error::body_limit) {
      Refuse(413, fmt::format("the body is larger than {} bytes\n", options_.body_bytes));
    } else if (error && error != http::error::need_more) {
      Refuse(400, "malformed request\n");
    } else if (server_.request_bytes > options_.total_bytes && request_bytes_ > kReadBytes * 4) {
      // Small requests pass, so that a few large ones cannot shut out the rest.
      Refuse(429, "too many large requests at once\n");
    } else if (parser_->is_done()) {
      Handle(parser_->release());
    } else {
      return false;
    }
    return true;
  }

  void Handle(http::request<http::string_body> message) {
    Request request{.method = message.method_string(),
                    .target = message.target(),
                    .body = std::move(message.body())};
    for (const auto& field : message) {
      request.headers.push_back({field.name_string(), field.value()});
    }
    keep_alive_ = message.keep_alive();
    head_only_ = message.method() == http::verb::head;
    handling_ = true;
    // It holds no session, so that only the server's thread ends one.
    const auto respond = [weak = weak_from_this(), executor = socket_.get_executor(),
                          number = ++requests_](Response response) {
      asio::post(executor, [weak, number, response = std::move(response)] {
        const auto self = weak.lock();
        if (self && self->handling_ && self->requests_ == number) self->Reply(response);
      });
    };
    try {
      HttpServer::Deadline deadline = server_.handler(std::move(request), respond);
      on_expiry_ = std::move(deadline.on_expiry);
      SetTimer(deadline.after);
    } catch (const std::exception& error) {
      Reply(InternalError(error));
    }
  }

  void Refuse(int status, std::string text) {
    keep_alive_ = head_only_ = false;
    Reply(PlainText(status, std::move(text)));
  }

  void EndRequest() {
    server_.request_bytes -= std::exchange(request_bytes_, 0);
    handling_ = false;
    on_expiry_ = nullptr;
    parser_.reset();
  }

  void Reply(const Response& response) {
    EndRequest();
    keep_alive_ = keep_alive_ && !FindHeader(response.headers, "Connection");
    http::response<http::string_body> message;
    message.result(response.status);
    for (const Header& header : response.headers) message.insert(header.name, header.value);
    message.keep_alive(keep_alive_);
    message.content_length(response.body.size());
    std::ostringstream head;
    head << message.base();
    reply_ = std::move(head).str();
    if (!head_only_) reply_ += response.body;
    unsent_ = reply_;
    SetTimer(options_.timeout);
    Write();
  }

  void Write() {
    const auto [bytes, next] = stream_.Write(unsent_);
    unsent_.remove_prefix(bytes);
    if (!unsent_.empty()) return Continue(next, &Session::Write);
    std::string().swap(reply_);
    if (keep_alive_) return BeginRequest();
    error_code ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
    Discard();
  }

  // Closing with unread input would reset the connection, and the client could lose its reply.
  void Discard() {
    discarding_ = true;
    buffer_.clear();
    const auto room = buffer_.prepare(kReadBytes);
    Continue(stream_.Read({static_cast<char*>(room.data()), room.size()}).next, &Session::Discard);
  }

  Socket socket_;
  ServerSocket stream_;
  Timer timer_;
  Timer::time_point waiting_since_;
  Shared& server_;
  const ServerOptions& options_;
  boost::beast::flat_buffer buffer_;
  std::uint64_t requests_ = 0;
  bool idle_ = false;  // No byte of the next request has come.
  bool discarding_ = false;

  // Of the present request.
  std::optional<http::request_parser<http::string_body>> parser_;
  size_t request_bytes_ = 0;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool handling_ = false;
  std::function<void()> on_expiry_;
  std::string reply_;
  std::string_view unsent_;
};

class BeastServer final : public HttpServer {
 public:
  BeastServer(AsyncHandler handler, const ServerOptions& options)
      : shared_{std::move(handler), options} {}
  BeastServer(Handler handler, const ServerOptions& options)
      : shared_{std::bind_front(&BeastServer::Dispatch, this, std::move(handler)), options} {}
  ~BeastServer() override {
    context_.stop();
    slow_context_.stop();
  }

  // Throws boost::system::system_error.
  void Start(const std::string& host, std::uint16_t port) {
    const tcp::endpoint endpoint = host.empty() ? OpenForAll(port) : OpenFor(host, port);
    CloseOnExec(acceptor_.native_handle());
    acceptor_.set_option(Acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    address_ = JoinHostPort(endpoint.address().to_string(), acceptor_.local_endpoint().port());
    Accept();
    if (shared_.options.is_slow) {
      slow_thread_ = os::StartThread("http-slow", [this](const std::stop_token& /*stop*/) {
        const auto keep_running = asio::make_work_guard(slow_context_);
        slow_context_.run();
      });
    }
    thread_ = os::StartThread(shared_.options.thread_name,
                              [this](const std::stop_token& /*stop*/) { context_.run(); });
  }

  std::string address() const override { return address_; }

  void Drain(base::Duration longest) override {
    asio::post(context_, [this] { CloseIdle(); });
    drained_.get_future().wait_for(longest);
  }

 private:
  // Repeats until every session is closed.
  void CloseIdle() {
    error_code ignored;
    acceptor_.close(ignored);
    std::erase_if(sessions_, [](const auto& weak) {
      const auto session = weak.lock();
      if (session && session->has_request()) return false;
      if (session) session->Close();
      return true;
    });
    if (sessions_.empty()) return drained_.set_value();
    pause_.expires_after(std::chrono::milliseconds(10));
    pause_.async_wait([this](error_code /*error*/) { CloseIdle(); });
  }

  Deadline Dispatch(const Handler& handler, const Request& request, const Respond& respond) {
    const ServerOptions& options = shared_.options;
    const auto answer = [&handler, request, respond] {
      try {
        respond(handler(request));
      } catch (const std::exception& error) {
        respond(InternalError(error));
      }
    };
    if (!options.is_slow || !options.is_slow(request)) {
      answer();
    } else if (!options.authorize) {
      asio::post(slow_context_, answer);
    } else {
      options.authorize(request, [this, answer, respond](std::optional<Response> refusal) {
        if (refusal) return respond(std::move(*refusal));
        asio::post(slow_context_, answer);
      });
    }
    return {};
  }

  // Both families where the kernel has IPv6, since a pod may have an address of either.
  tcp::endpoint OpenForAll(std::uint16_t port) {
    error_code no_ipv6;
    acceptor_.open(tcp::v6(), no_ipv6);
    if (no_ipv6) return OpenFor("0.0.0.0", port);
    acceptor_.set_option(asio::ip::v6_only(false));
    return {tcp::v6(), port};
  }

  tcp::endpoint OpenFor(const std::string& host, std::uint16_t port) {
    asio::ip::basic_resolver<tcp, Executor> resolver(context_);
    const auto found = resolver.resolve(host, std::to_string(port), tcp::resolver::numeric_service);
    const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
      return entry.endpoint().address().is_v4();
    });
    const tcp::endpoint endpoint = *(v4 != found.end() ? v4 : found.begin());
    acceptor_.open(endpoint.protocol());
    return endpoint;
  }

  void Accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {  // Out of descriptors, most likely; trying again at once would spin.
        pause_.expires_after(std::chrono::milliseconds(100));
        pause_.async_wait([this](error_code /*error*/) { Accept(); });
        return;
      }
      Serve(std::move(socket));
      Accept();
    });
  }

  void Serve(Socket socket) {
    const auto& source = shared_.options.certificate;
    const auto certificate = source ? source() : nullptr;
    CloseOnExec(socket.native_handle());
    error_code error;
    socket.set_option(tcp::no_delay(true), error);
    if (!error) socket.non_blocking(true, error);
    if (error || (source && !certificate)) return;
    MakeRoom();
    const auto session = std::make_shared<Session>(std::move(socket), certificate.get(), shared_);
    sessions_.push_back(session);
    session->BeginRequest();
  }

  // Closes the connection that has waited longest. Refusing the new one instead would let idle
  // clients make the liveness probe fail.
  void MakeRoom() {
    std::erase_if(sessions_, [](const auto& session) { return session.expired(); });
    if (sessions_.size() < shared_.options.connections) return;
    const auto stalest = std::ranges::min_element(
        sessions_, {}, [](const auto& session) { return session.lock()->staleness(); });
    stalest->lock()->Close();
    sessions_.erase(stalest);
  }

  Shared shared_;
  asio::io_context context_{1};
  asio::io_context slow_context_{1};
  Acceptor acceptor_{context_};
  Timer pause_{context_};
  std::vector<std::weak_ptr<Session>> sessions_;
  std::string address_;
  std::promise<void> drained_;
  std::jthread slow_thread_;
  std::jthread thread_;
};

base::Result<std::unique_ptr<HttpServer>> StartServer(std::unique_ptr<BeastServer> server,
                                                      const std::string& address) {
  const auto failure = [&](base::ErrorKind kind, std::string_view cause) {
    return base::Error{kind, fmt::format("cannot listen on {}: {}", address, cause)};
  };
  const auto place = HostPort::Parse(address);
  if (!place || !place->port) {
    return failure(base::ErrorKind::kInvalid, "expected HOST:PORT, [IPv6]:PORT or :PORT");
  }
  try {
    server->Start(place->host, *place->port);
    return std::unique_ptr<HttpServer>(std::move(server));
  } catch (const boost::system::system_error& error) {
    return failure(base::ErrorKind::kFailed, error.code().message());
  }
}

}  // namespace

Response PlainText(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

base::Result<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address,
                                                             Handler handler,
                                                             const ServerOptions& options) {
  return StartServer(std::make_unique<BeastServer>(std::move(handler), options), address);
}

base::Result<std::unique_ptr<HttpServer>> HttpServer::ListenAsync(const std::string& address,
                                                                  AsyncHandler handler,
                                                                  const ServerOptions& options) {
  return StartServer(std::make_unique<BeastServer>(std::move(handler), options), address);
}

}  // namespace davit::net

#include "host/net/http_server.h"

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
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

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

Response PlainText(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

// One client's connection. Its pending operation keeps it alive.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Socket socket, const HttpServer::Handler& handler, const ServerOptions& options,
          Executor slow_executor)
      : slow_executor_(std::move(slow_executor)),
        socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        handler_(handler),
        options_(options),
        buffer_(options.header_bytes + options.body_bytes) {}

  void ReadRequest() {
    parser_.emplace();
    parser_->header_limit(options_.header_bytes);
    parser_->body_limit(options_.body_bytes);
    RestartTimer();
    http::async_read(socket_, buffer_, *parser_, Then(&Session::OnRequest));
  }

  Timer::time_point deadline() const { return timer_.expiry(); }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  using Step = void (Session::*)(const error_code&);

  std::function<void(error_code, size_t)> Then(Step step) {
    return [self = shared_from_this(), step](error_code error, size_t /*bytes*/) {
      ((*self).*step)(error);
    };
  }

  void RestartTimer() {
    timer_.expires_after(options_.timeout);
    timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->Close();
    });
  }

  void OnRequest(const error_code& error) {
    if (!error) {
      Answer(parser_->get());
    } else if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      Refuse(431, fmt::format("the header is larger than {} bytes\n", options_.header_bytes));
    } else if (error == http::error::body_limit) {
      Refuse(413, fmt::format("the body is larger than {} bytes\n", options_.body_bytes));
    } else if (error != http::error::end_of_stream && parser_->got_some()) {
      Refuse(400, "malformed request\n");
    }
  }

  void Answer(http::request<http::string_body>& message) {
    Request request{.method = message.method_string(),
                    .target = message.target(),
                    .body = std::move(message.body())};
    for (const auto& field : message) {
      request.headers.push_back({field.name_string(), field.value()});
    }
    auto reply = [self = shared_from_this(), keep_alive = message.keep_alive(),
                  head_only = message.method() == http::verb::head](Response response) {
      self->Reply(std::move(response), keep_alive, head_only);
    };
    if (!options_.is_slow || !options_.is_slow(request)) return reply(Handle(request));
    // `reply` moves back with the response, so that only the server's thread ends a session.
    asio::post(slow_executor_, [this, request = std::move(request), reply = std::move(reply),
                                executor = socket_.get_executor()]() mutable {
      Response response = Handle(request);
      asio::post(executor, [reply = std::move(reply), response = std::move(response)]() mutable {
        reply(std::move(response));
      });
    });
  }

  Response Handle(const Request& request) const {
    try {
      return handler_(request);
    } catch (const std::exception& error) {
      observe::Logger().Error("cannot answer an HTTP request", {{"error", error.what()}});
      return PlainText(500, "internal error\n");
    }
  }

  void Refuse(int status, std::string text) {
    Reply(PlainText(status, std::move(text)), /*keep_alive=*/false, /*head_only=*/false);
  }

  void Reply(Response response, bool keep_alive, bool head_only) {
    reply_.result(response.status);
    for (const Header& header : response.headers) reply_.insert(header.name, header.value);
    reply_.keep_alive(keep_alive);
    reply_.content_length(response.body.size());
    if (!head_only) reply_.body() = std::move(response.body);
    RestartTimer();
    http::async_write(socket_, reply_, Then(&Session::OnReplied));
  }

  void OnReplied(const error_code& error) {
    if (error) return;
    if (std::exchange(reply_, {}).keep_alive()) return ReadRequest();
    error_code failed;
    socket_.shutdown(Socket::shutdown_send, failed);
    Discard(failed);
  }

  // Closing with unread input would reset the connection, and the client could lose its reply.
  void Discard(const error_code& error) {
    if (error) return;
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(options_.header_bytes), Then(&Session::Discard));
  }

  Executor slow_executor_;
  Socket socket_;
  Timer timer_;
  const HttpServer::Handler& handler_;
  const ServerOptions& options_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> reply_;
};

class BeastServer final : public HttpServer {
 public:
  BeastServer(Handler handler, const ServerOptions& options)
      : handler_(std::move(handler)), options_(options) {}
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
    if (options_.is_slow) {
      slow_thread_ = os::StartThread("http-slow", [this](const std::stop_token& /*stop*/) {
        const auto keep_running = asio::make_work_guard(slow_context_);
        slow_context_.run();
      });
    }
    thread_ = os::StartThread("http", [this](const std::stop_token& /*stop*/) { context_.run(); });
  }

  std::string address() const override { return address_; }

 private:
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
      if (error) {  // Out of descriptors, most likely; trying again at once would spin.
        pause_.expires_after(std::chrono::milliseconds(100));
        pause_.async_wait([this](error_code /*error*/) { Accept(); });
        return;
      }
      CloseOnExec(socket.native_handle());
      MakeRoom();
      const auto session = std::make_shared<Session>(std::move(socket), handler_, options_,
                                                     slow_context_.get_executor());
      sessions_.push_back(session);
      session->ReadRequest();
      Accept();
    });
  }

  // Closes the connection that has waited longest. Refusing the new one instead would let idle
  // clients make the liveness probe fail.
  void MakeRoom() {
    std::erase_if(sessions_, [](const auto& session) { return session.expired(); });
    if (sessions_.size() < options_.connections) return;
    const auto stalest = std::ranges::min_element(
        sessions_, {}, [](const auto& session) { return session.lock()->deadline(); });
    stalest->lock()->Close();
    sessions_.erase(stalest);
  }

  const Handler handler_;
  const ServerOptions options_;
  asio::io_context context_{1};
  asio::io_context slow_context_{1};
  Acceptor acceptor_{context_};
  Timer pause_{context_};
  std::vector<std::weak_ptr<Session>> sessions_;
  std::string address_;
  std::jthread slow_thread_;
  std::jthread thread_;
};

}  // namespace

base::Result<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address,
                                                             Handler handler,
                                                             const ServerOptions& options) {
  const auto failure = [&](base::ErrorKind kind, std::string_view cause) {
    return base::Error{kind, fmt::format("cannot listen on {}: {}", address, cause)};
  };
  const auto place = HostPort::Parse(address);
  if (!place || !place->port) {
    return failure(base::ErrorKind::kInvalid, "expected HOST:PORT, [IPv6]:PORT or :PORT");
  }
  try {
    auto server = std::make_unique<BeastServer>(std::move(handler), options);
    server->Start(place->host, *place->port);
    return std::unique_ptr<HttpServer>(std::move(server));
  } catch (const boost::system::system_error& error) {
    return failure(base::ErrorKind::kFailed, error.code().message());
  }
}

}  // namespace davit::net

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <atomic>
#include <future>
#include <latch>

#include "host/net/http_client.h"
#include "host/net/proxy.h"
#include "host/net/reply_reader.h"
#include "host/net/server/http_server.h"
#include "host/net/web_client.h"
#include "tests/support/scripted_server.h"

namespace davit::net {
namespace {

using namespace std::chrono_literals;
using base::ErrorKind;
using test::Responder;
using test::ScriptedServer;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::optional<ErrorKind> KindOf(const base::Result<Response>& result) {
  return result ? std::nullopt : std::optional(result.error().kind);
}

int StatusOf(const base::Result<Response>& result) { return result ? result->status : 0; }

TEST(UrlTest, ANameMayBeginWithAnAddressAndAPasswordMayHoldABarePercentSign) {
  const auto url = Url::Parse("https://me:p%40ss%zz100%@10.0.0.1.example:6443");

  ASSERT_TRUE(url);
  EXPECT_EQ(url->host, "10.0.0.1.example");
  EXPECT_EQ(url->port, 6443);
  EXPECT_EQ(url->password, "p@ss%zz100%");
}

TEST(UrlTest, SplitsEveryPart) {
  const auto url = Url::Parse("HTTPS://me:p%40:w@[FD00::1]:6443/a/b?c=d#e");
  ASSERT_TRUE(url);
  EXPECT_EQ(url->Origin(), "https://[fd00::1]:6443");
  EXPECT_EQ(url->host, "fd00::1");
  EXPECT_EQ(url->password, "p@:w");
  EXPECT_EQ(url->target, "/a/b?c=d");
  EXPECT_EQ(Url::Parse("https://[::1]:443")->Authority(), "[::1]");
}

TEST(UrlTest, RefusesWhatIsMalformed) {
  for (const char* text : {"", "a.test", "ftp://a", "http://", "http://a:0", "http://a:65536",
                           "http://::1", "http://[a]", "http://a/b c", "http://a/\r\nX:y"}) {
    EXPECT_FALSE(Url::Parse(text)) << text;
  }
}

TEST(ProxyTest, NoProxyTakesNamesSuffixesAddressesBlocksAndPorts) {
  const auto direct = [](const std::string& host, const char* list) {
    return BypassesProxy(*Url::Parse("https://" + host), list);
  };
  const char* const list = "A.test, .b.test,*.c.test,d.test:8443,10.96.0.0/12,192.0.2.1,fd00::/8,";
  for (const char* host : {"a.test", "x.a.test", "x.b.test", "x.c.test", "d.test:8443",
                           "10.111.0.1", "192.0.2.1", "[fd12::1]", "localhost", "127.0.0.9"}) {
    EXPECT_TRUE(direct(host, list)) << host;
  }
  for (const char* host :
       {"xa.test", "b.test", "d.test", "10.112.0.1", "192.0.2.10", "[fe00::1]"}) {
    EXPECT_FALSE(direct(host, list)) << host;
    EXPECT_TRUE(direct(host, "*")) << host;
  }
}

// Gives its bytes in pieces of one size, then ends.
class CannedStream : public Stream {
 public:
  CannedStream(std::string_view bytes, size_t piece) : bytes_(bytes), piece_(piece) {}
  base::Result<std::string_view> Receive(const Call& /*call*/) override {
    const std::string_view next = bytes_.substr(0, piece_);
    bytes_.remove_prefix(next.size());
    return next;
  }
  base::Status Send(std::string_view /*bytes*/, const Call& /*call*/) override {
    return base::Ok{};
  }
  bool IsQuiet() const override { return true; }

 private:
  std::string_view bytes_;
  size_t piece_;
};

base::Result<Response> ReadReply(std::string_view bytes, size_t piece = 4096) {
  CannedStream stream(bytes, piece);
  const CallOptions options{.max_reply_bytes = 20};
  return ReplyReader("GET", nullptr).Read(stream, Call(options));
}

const std::string kOk = "HTTP/1.1 200 OK\r\n";
const std::string kChunked = kOk + "Transfer-Encoding: chunked\r\n\r\n";

TEST(ReplyReaderTest, EveryFramingGivesTheSameBodyWhereverItIsCut) {
  for (const std::string& reply :
       {kOk + "Content-Length: 9\r\n\r\nab\r\ncd\nef", kOk + "\r\nab\r\ncd\nef",
        "HTTP/1.1 100 Continue\r\n\r\n" + kChunked +
            "3;x=y\r\nab\r\r\n6\r\n\ncd\nef\r\n0\r\nT: v\r\n\r\n"}) {
    for (size_t piece = 1; piece <= reply.size(); ++piece) {
      const auto response = ReadReply(reply, piece);
      ASSERT_TRUE(response) << piece << ": " << response.error().message;
      EXPECT_EQ(response->body, "ab\r\ncd\nef") << piece;
    }
  }
}

TEST(ReplyReaderTest, KeepsOnlyTheWantedHeadersInAnyCase) {
  const std::string reply = kOk + "A: 1\r\nretry-after: 2\r\nContent-Length: 1\r\n\r\nxy";
  CannedStream stream(reply, reply.size());
  constexpr std::array<std::string_view, 1> kWanted = {"Retry-After"};
  const auto response = ReplyReader("GET", nullptr, kWanted).Read(stream, Call(CallOptions()));
  ASSERT_TRUE(response);
  EXPECT_EQ(response->headers.size(), 1U);
  EXPECT_EQ(FindHeader(response->headers, "Retry-After"), "2");
  EXPECT_EQ(response->body, "x");
}

TEST(ReplyReaderTest, AReplyThatBreaksOffIsAnError) {
  for (const std::string& reply :
       {kOk + "Content-Length: 2\r\n\r\nab", kChunked + "2\r\nab\r\n0\r\n\r\n"}) {
    for (size_t size = 0; size < reply.size(); ++size) {
      EXPECT_EQ(KindOf(ReadReply(reply.substr(0, size))), ErrorKind::kNetwork) << size;
    }
  }
}

TEST(ReplyReaderTest, BodiesHeadersAndChunkFramesAreLimited) {
  const std::string endless(2 * kMaxReplyHeaderBytes, 'x');
  for (const std::string& reply : {kOk + "Content-Length: 21\r\n\r\n", kOk + "\r\n" + endless,
                                   kOk + "X: " + endless, kChunked + "1;" + endless}) {
    EXPECT_EQ(KindOf(ReadReply(reply)), ErrorKind::kTooLarge) << reply.substr(0, 60);
  }
}

TEST(ReplyReaderTest, TheReplyToHeadHasNoBodyWhateverLengthItDeclares) {
  const std::string reply = kOk + "Content-Length: 21\r\n\r\n";
  CannedStream stream(reply, reply.size());
  const CallOptions options{.max_reply_bytes = 20};
  ReplyReader reader("HEAD", nullptr);
  EXPECT_EQ(StatusOf(reader.Read(stream, Call(options))), 200);
  EXPECT_TRUE(reader.reusable());
}

class WebClientTest : public ::testing::Test {
 protected:
  std::unique_ptr<WebClient> client_ = NewWebClient();
};

TEST_F(WebClientTest, ReusesAConnectionUntilTheServerClosesIt) {
  std::atomic<int> connections = 0;
  std::latch closed(1);
  const test::SocketServer server([&](int socket, const std::stop_token& /*stop*/) {
    const bool first = ++connections == 1;
    std::string request;
    for (int i = 0; i < 2 && test::ReceiveSome(socket, request); ++i) {
      test::SendAll(socket, kOk + "Content-Length: 0\r\n\r\n");
    }
    shutdown(socket, SHUT_RDWR);
    if (first) closed.count_down();
  });
  const auto post = [&] { return client_->Send("http://" + server.address(), {"POST"}, {}, {}); };
  EXPECT_EQ(StatusOf(post()), 200);
  EXPECT_EQ(StatusOf(post()), 200);
  ASSERT_EQ(connections, 1);
  closed.wait();
  EXPECT_EQ(StatusOf(post()), 200);
  EXPECT_EQ(connections, 2);
}

TEST_F(WebClientTest, AfterABrokenConnectionOnlyAReadIsRepeated) {
  const ScriptedServer server([](const Request&, Responder&) {});
  const auto write = client_->Send(server.url() + "/?key=secret", {.method = "POST"}, {}, {});
  ASSERT_EQ(KindOf(write), ErrorKind::kNetwork);
  EXPECT_THAT(write.error().message, Not(HasSubstr("secret")));
  EXPECT_EQ(server.requests().size(), 1U);
  EXPECT_EQ(KindOf(client_->Send(server.url(), {}, {}, {})), ErrorKind::kNetwork);
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_F(WebClientTest, LargeBodiesGoBothWays) {
  const ScriptedServer server([](const Request& in, Responder& out) { out.Send(200, in.body); });
  const std::string body(5'000'000, 'x');
  const auto response = client_->Send(server.url(), {.method = "PUT", .body = body}, {}, {});
  ASSERT_TRUE(response);
  EXPECT_TRUE(response->body == body);
}

TEST_F(WebClientTest, ASilentServerEndsInATimeOutOrACancellation) {
  std::stop_source cancel;
  const ScriptedServer server([&](const Request& request, Responder& responder) {
    if (request.target == "/cancel") cancel.request_stop();
    responder.Pause();
  });
  EXPECT_EQ(
      KindOf(client_->Send(server.url() + "/cancel", {},
                           {.timeout = base::Duration::max(), .cancel = cancel.get_token()}, {})),
      ErrorKind::kCancelled);
  EXPECT_EQ(KindOf(client_->Send(server.url(), {}, {.timeout = 20ms}, {})), ErrorKind::kTimedOut);
  EXPECT_EQ(KindOf(client_->Send(server.url(), {}, {.timeout = 1h, .idle_timeout = 20ms}, {})),
            ErrorKind::kTimedOut);
}

TEST_F(WebClientTest, ACancellationIsNotTakenForTheEndOfABodyThatHasNoLength) {
  std::stop_source cancel;
  const test::SocketServer server([&](int socket, const std::stop_token& /*stop*/) {
    std::string request;
    while (test::ReceiveSome(socket, request)) {
      test::SendAll(socket, kOk + "\r\nhalf of it");
      cancel.request_stop();
    }
  });
  EXPECT_EQ(KindOf(client_->Send("http://" + server.address(), {},
                                 {.timeout = 1h, .cancel = cancel.get_token()}, {})),
            ErrorKind::kCancelled);
}

TEST_F(WebClientTest, WithheldAndMalformedRequestsAreNeverSent) {
  const ScriptedServer server([](const Request&, Responder& out) { out.Send(200, ""); });
  EXPECT_EQ(KindOf(client_->Send(server.url(), {}, {.may_send = [] { return false; }}, {})),
            ErrorKind::kWithheld);
  for (const Request& request :
       {Request{.method = "GET /x"}, Request{.headers = {{"A", "b\r\nC: d"}}},
        Request{.headers = {{"A: b\nC", "d"}}}, Request{.headers = {{"content-length", "0"}}}}) {
    EXPECT_EQ(KindOf(client_->Send(server.url(), request, {}, {})), ErrorKind::kInvalid);
  }
  EXPECT_EQ(StatusOf(client_->Send(server.url(), {}, {}, {})), 200);
  ASSERT_EQ(server.requests().size(), 1U);
  EXPECT_THAT(*FindHeader(server.requests()[0].headers, "User-Agent"), StartsWith("davit/"));
}

TEST(HttpClientTest, NoControlCharacterGetsIntoATargetOrAHeader) {
  const ScriptedServer server([](const Request&, Responder& out) { out.Send(200, ""); });
  HttpClient client({*Url::Parse(server.url())}, nullptr);
  const auto refused = [&](const Request& request) {
    const Headers none;
    Attempt attempt{request, none};
    return KindOf(client.Send(attempt, Call(CallOptions()))) == ErrorKind::kInvalid;
  };
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text = {'/', static_cast<char>(byte), 'a'};
    const bool control = byte < ' ' || byte == 0x7f;
    EXPECT_EQ(refused({.target = text}), control || byte == ' ') << byte;
    EXPECT_EQ(refused({.target = "/", .headers = {{"A", text}}}), control && byte != '\t') << byte;
  }
}

TEST(HttpClientTest, PlainHttpGoesToAProxyWithTheWholeUrl) {
  const ScriptedServer proxy([](const Request& in, Responder& out) { out.Send(200, in.target); });
  HttpClient client({*Url::Parse("http://a.test:81/prefix"), *Url::Parse(proxy.url())}, nullptr);
  const Request request{.target = "/x"};
  const Headers none;
  const CallOptions options;
  Attempt attempt{request, none};
  const auto response = client.Send(attempt, Call(options));
  ASSERT_TRUE(response);
  EXPECT_EQ(response->body, "http://a.test:81/prefix/x");
}

class HttpServerTest : public ::testing::Test {
 protected:
  void Listen(const ServerOptions& limits, const std::string& address = "127.0.0.1:0") {
    const auto echo = [](const Request& request) { return Response{200, {}, request.target}; };
    server_ = std::move(*HttpServer::Listen(address, echo, limits));
  }

  os::UniqueFd Say(const std::string& bytes) const {
    os::UniqueFd socket = test::ConnectToLoopback(test::PortOf(server_->address()));
    test::SendAll(socket.get(), bytes);
    return socket;
  }

  static std::string HearAll(const os::UniqueFd& socket) {
    std::string bytes;
    while (test::ReceiveSome(socket.get(), bytes)) {
    }
    return bytes;
  }

  std::unique_ptr<HttpServer> server_;
};

TEST_F(HttpServerTest, AnswersPipelinedRequestsAndHeadWithoutABody) {
  Listen({});
  EXPECT_EQ(
      HearAll(Say("HEAD /a HTTP/1.1\r\n\r\nGET /b HTTP/1.0\r\n\r\n")),
      kOk + "Content-Length: 2\r\n\r\n" + kOk + "Connection: close\r\nContent-Length: 2\r\n\r\n/b");
  EXPECT_THAT(HearAll(Say("\x16\3\1 not HTTP\r\n\r\n")), StartsWith("HTTP/1.1 400"));
}

TEST_F(HttpServerTest, ASlowAnswerDelaysNoOther) {
  std::promise<void> begun;
  std::promise<void> released;
  const auto is_slow = [](const Request& request) { return request.target == "/slow"; };
  const auto handle = [&](const Request& request) {
    if (is_slow(request)) {
      begun.set_value();
      released.get_future().wait();
    }
    return Response{200, {}, request.target};
  };
  server_ = std::move(*HttpServer::Listen("127.0.0.1:0", handle, {.is_slow = is_slow}));
  const os::UniqueFd slow = Say("GET /slow HTTP/1.0\r\n\r\n");
  begun.get_future().wait();

  EXPECT_THAT(HearAll(Say("GET /probe HTTP/1.0\r\n\r\n")), HasSubstr("/probe"));
  released.set_value();
  EXPECT_THAT(HearAll(slow), HasSubstr("/slow"));
}

TEST_F(HttpServerTest, HangsUpOnASlowClient) {
  Listen({.timeout = 20ms});
  EXPECT_EQ(HearAll(Say("GET / HT")), "");
}

TEST_F(HttpServerTest, WhenFullItDropsTheStalestClientForANewOne) {
  Listen({.timeout = 1h, .connections = 2});
  const os::UniqueFd stalest = Say("");
  const os::UniqueFd next = Say("GET /kept HTTP/1.0\r\n");
  EXPECT_THAT(HearAll(Say("GET / HTTP/1.0\r\n\r\n")), StartsWith(kOk));
  EXPECT_EQ(HearAll(stalest), "");
  test::SendAll(next.get(), "\r\n");
  EXPECT_THAT(HearAll(next), HasSubstr("/kept"));
}

TEST_F(HttpServerTest, LargeRequestsShareALimitAndAnOverdueOneGetsItsOwnAnswer) {
  std::promise<HttpServer::Respond> held;
  const auto handle = [&](const Request& request, const HttpServer::Respond& respond) {
    if (request.target == "/held") held.set_value(respond);
    return HttpServer::Deadline{request.target == "/held" ? 1h : 0h,
                                [respond] { respond(PlainText(504, "")); }};
  };
  server_ = std::move(*HttpServer::ListenAsync("127.0.0.1:0", handle,
                                               {.body_bytes = 100'000, .total_bytes = 150'000}));
  const std::string rest =
      " HTTP/1.0\r\nContent-Length: 100000\r\n\r\n" + std::string(100'000, 'x');
  const os::UniqueFd first = Say("POST /held" + rest);
  const HttpServer::Respond respond = held.get_future().get();
  EXPECT_THAT(HearAll(Say("POST /" + rest)), StartsWith("HTTP/1.1 429"));
  EXPECT_THAT(HearAll(Say("GET / HTTP/1.0\r\n\r\n")), StartsWith("HTTP/1.1 504"));

  respond(PlainText(200, ""));
  respond(PlainText(500, ""));
  EXPECT_THAT(HearAll(first), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(HearAll(Say("POST /" + rest)), StartsWith("HTTP/1.1 504"));
}

TEST_F(HttpServerTest, DrainingClosesIdleConnectionsAndFinishesRequests) {
  std::promise<HttpServer::Respond> held;
  const auto handle = [&](const Request& /*request*/, const HttpServer::Respond& respond) {
    held.set_value(respond);
    return HttpServer::Deadline{1h};
  };
  server_ = std::move(*HttpServer::ListenAsync("127.0.0.1:0", handle, {.timeout = 1h}));
  const os::UniqueFd idle = Say("");
  const os::UniqueFd busy = Say("GET / HTTP/1.1\r\n\r\n");
  const HttpServer::Respond respond = held.get_future().get();
  const std::jthread drain([&] { server_->Drain(1h); });
  EXPECT_EQ(HearAll(idle), "");
  respond(PlainText(200, ""));
  EXPECT_THAT(HearAll(busy), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpServerTest, IsReachedByName) {
  Listen({}, "localhost:0");
  const std::string url = "http://localhost:" + std::to_string(test::PortOf(server_->address()));
  EXPECT_EQ(StatusOf(NewWebClient()->Send(url, {}, {}, {})), 200);
}

TEST_F(HttpServerTest, SaysWhyItCannotListen) {
  Listen({});
  EXPECT_THAT(HttpServer::Listen(server_->address(), {}).error().message, HasSubstr("in use"));
  EXPECT_THAT(HttpServer::Listen("8080", {}).error().message, HasSubstr("HOST:PORT"));
}

}  // namespace
}  // namespace davit::net

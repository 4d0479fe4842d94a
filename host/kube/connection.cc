#include "host/kube/connection.h"

#include <array>
#include <atomic>
#include <charconv>
#include <set>

#include "host/base/mutex.h"
#include "host/json/json_view.h"
#include "host/kube/credentials.h"
#include "host/kube/request_metrics.h"
#include "host/kube/throttle.h"
#include "host/net/socket_quota.h"
#include "host/observe/log.h"

namespace davit::kube {
namespace {

constexpr int kMaxRetries = 10;
constexpr std::array<std::string_view, 3> kReplyHeaders = {"Content-Type", "Retry-After",
                                                           "Warning"};
// How long a request waits after a 429 for busier transports' requests to finish. It doubles with
// each retry.
constexpr base::Duration kFirstWaitForRoom = std::chrono::milliseconds(20);
constexpr base::Duration kLongestWaitForRoom = std::chrono::milliseconds(500);

// Logs each of the server's Warning headers once. Thread-safe.
class WarningLog {
 public:
  void Note(const net::Response& response) {
    for (const net::Header& header : response.headers) {
      if (!net::IsSameHeader(header.name, "Warning")) continue;
      const std::string_view value = header.value;  // 299 - "text"
      if (!IsNew(value)) continue;
      const auto text =
          json::JsonView::Parse(value.substr(std::min(value.find('"'), value.size())));
      observe::Logger().Warn("the API server warns",
                             {{"warning", text ? text->String() : header.value}});
    }
  }

 private:
  bool IsNew(std::string_view value) {
    constexpr size_t kRemembered = 4096;
    const base::MutexLock lock(mutex_);
    if (seen_.size() == kRemembered) seen_.clear();
    return seen_.insert(std::hash<std::string_view>()(value)).second;
  }

  base::Mutex mutex_;
  std::set<size_t> seen_ GUARDED_BY(mutex_);
};

// What the transports of one connection have in common.
struct Shared {
  explicit Shared(RestConfig rest_config)
      : credentials(std::move(rest_config), base::SystemClock()) {}

  Credentials credentials;
  WarningLog warnings;
  Throttle::Group throttles{base::SystemClock()};
  std::atomic<std::uint64_t> timeouts = 0;
};

// Reports when a stream opens, so that a long watch is counted at its start.
class OpenNotifier final : public net::BodySink {
 public:
  OpenNotifier(net::BodySink& sink, std::function<void()> on_open)
      : sink_(sink), on_open_(std::move(on_open)) {}

  void OnOpen() override {
    on_open_();
    sink_.OnOpen();
  }
  bool OnData(std::string_view bytes) override { return sink_.OnData(bytes); }

 private:
  net::BodySink& sink_;
  std::function<void()> on_open_;
};

std::optional<std::chrono::seconds> RetryDelay(const net::Response& response) {
  if (response.status != 429 && response.status < 500) return std::nullopt;
  const std::string_view text = net::FindHeader(response.headers, "Retry-After").value_or("");
  std::uint32_t seconds = 0;
  if (std::from_chars(text.begin(), text.end(), seconds).ec != std::errc()) return std::nullopt;
  return std::chrono::seconds(seconds);
}

// A 429 without Retry-After is not about load; a refused eviction is an example.
bool IsOverload(const base::Result<net::Response>& response) {
  return response && response->status == 429 && RetryDelay(*response);
}

// API Priority and Fairness rejects in plain text. A 429 with a Status is about one resource, such
// as one whose storage is starting, so other transports are not its cause.
bool IsOutOfSeats(const net::Response& response) {
  return net::FindHeader(response.headers, "Content-Type").value_or("").starts_with("text/plain");
}

class RestApi final : public Api {
 public:
  RestApi(std::shared_ptr<Shared> shared, Throttle::Rank rank,
          const std::shared_ptr<observe::MetricSet>& metrics)
      : shared_(std::move(shared)),
        metrics_(metrics, route().server.Authority()),
        throttle_(shared_->throttles, rank, *metrics) {}

  base::Result<net::Response> Send(const net::Request& request,
                                   const net::CallOptions& options) override {
    const net::Call call(options);
    const Throttle::CallScope in_progress = throttle_.BeginCall();
    for (int retries = 0, early_retries = 0;;) {
      auto response = Throttled(request, call);
      if (WaitForRoom(response, call, early_retries)) continue;
      const auto delay = response ? RetryDelay(*response) : std::nullopt;
      if (!delay || retries++ == kMaxRetries || *delay >= call.Remaining()) return response;
      base::SystemClock().SleepFor(*delay, options.cancel);
    }
  }

  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override {
    const net::Call call(options);
    const net::SocketQuota::Permit socket = streams_.Force();
    for (int early_retries = 0;;) {
      auto response = Authenticated(request, call, &sink);
      if (!WaitForRoom(response, call, early_retries)) return response;
    }
  }

 private:
  const net::Route& route() const { return shared_->credentials.rest_config().route; }

  base::Result<net::Response> Throttled(const net::Request& request, const net::Call& call) {
    const auto in_flight = throttle_.BeginRequest(call);
    if (!in_flight) return in_flight.error();
    const base::TimePoint start = base::SystemClock().Now();
    auto response = Authenticated(request, call, nullptr);
    metrics_.Observe(request.method, base::SystemClock().Now() - start);
    if (IsOverload(response)) {
      throttle_.NoteRefusal(IsOutOfSeats(*response));
    } else if (response) {
      throttle_.NoteSuccess();
    }
    return response;
  }

  // True if busier transports caused a 429, and have been slowed. Retry-After then does not apply:
  // it can be longer than a Lease lasts, and this host's load on the server has gone down.
  bool WaitForRoom(const base::Result<net::Response>& response, const net::Call& call,
                   int& early_retries) {
    if (!IsOverload(response) || early_retries == kMaxRetries) return false;
    if (throttle_.rank() != Throttle::Rank::kFirst && !IsOutOfSeats(*response)) return false;
    const base::Duration wait =
        std::min(kFirstWaitForRoom * (1 << early_retries), kLongestWaitForRoom);
    // Twice the wait, so that the others are still paused when the request arrives.
    if (!throttle_.MakeRoom(2 * wait) || wait >= call.Remaining()) return false;
    ++early_retries;
    base::SystemClock().SleepFor(wait, call.options().cancel);
    return true;
  }

  // Retries once if the failure may be due to the credentials, and there are newer ones.
  base::Result<net::Response> Authenticated(const net::Request& request, const net::Call& call,
                                            net::BodySink* sink) {
    Credentials& credentials = shared_->credentials;
    const auto credential = credentials.Current(call);
    if (!credential) return credential.error();
    bool sent = false;
    auto response = Try(request, **credential, call, sink, sent);
    if (response && response->status == 401) {
      credentials.Reject(*credential);
    } else if (!response && response.error().kind == base::ErrorKind::kNetwork) {
      credentials.SuspectFiles();
      if (sent) return response;
    } else {
      return response;
    }
    const auto renewed = credentials.Current(call);
    if (!renewed) return renewed.error();
    if (*renewed == *credential) return response;
    return Try(request, **renewed, call, sink, sent);
  }

  base::Result<net::Response> Try(const net::Request& request, const Credential& credential,
                                  const net::Call& call, net::BodySink* sink, bool& sent) {
    bool counted = false;
    std::optional<OpenNotifier> notifier;
    // The groups that a kubeconfig impersonates must not be added to another user.
    net::Headers own;
    const bool impersonates = net::FindHeader(request.headers, "Impersonate-User").has_value();
    for (const net::Header& header : credential.headers) {
      if (impersonates && !header.name.starts_with("Impersonate-")) own.push_back(header);
    }
    net::Attempt attempt{.request = request,
                         .default_headers = impersonates ? own : credential.headers,
                         .wanted_headers = kReplyHeaders};
    if (sink != nullptr) {
      attempt.sink = &notifier.emplace(*sink, [&] {
        metrics_.Count(request.method, 200);
        counted = true;
      });
    }
    auto response = ClientFor(credential)->Send(attempt, call);
    sent = attempt.sent;
    if (response) {
      if (!counted) metrics_.Count(request.method, response->status);
      shared_->warnings.Note(*response);
      return response;
    }
    const base::ErrorKind kind = response.error().kind;
    if (kind == base::ErrorKind::kTimedOut) ++shared_->timeouts;
    if (!counted && kind != base::ErrorKind::kWithheld) metrics_.Count(request.method, 0);
    return response;
  }

  // A connection keeps the certificate that it began with, so a new one needs a new pool.
  std::shared_ptr<net::HttpClient> ClientFor(const Credential& credential) {
    const std::uint64_t timeouts = shared_->timeouts;
    const base::MutexLock lock(mutex_);
    if (!client_ || tls_ != credential.tls || timeouts_ != timeouts) {
      tls_ = credential.tls;
      timeouts_ = timeouts;
      client_ = std::make_shared<net::HttpClient>(route(), tls_);
    }
    return client_;
  }

  const std::shared_ptr<Shared> shared_;
  RequestMetrics metrics_;  // Keeps the set that `throttle_` borrows.
  Throttle throttle_;
  net::SocketQuota streams_;
  base::Mutex mutex_;
  std::shared_ptr<net::HttpClient> client_ GUARDED_BY(mutex_);
  // Both as they were when `client_` was made.
  std::shared_ptr<const net::TlsContext> tls_ GUARDED_BY(mutex_);
  std::uint64_t timeouts_ GUARDED_BY(mutex_) = 0;
};

class RestConnection final : public Connection {
 public:
  explicit RestConnection(RestConfig rest_config)
      : shared_(std::make_shared<Shared>(std::move(rest_config))) {}

  const RestConfig& rest_config() const { return shared_->credentials.rest_config(); }

  std::string server() const override {
    return rest_config().route.server.Origin() + rest_config().route.server.target;
  }
  std::string default_namespace() const override { return rest_config().name_space; }
  std::shared_ptr<Api> NewApi(std::shared_ptr<observe::MetricSet> metrics) override {
    return std::make_shared<RestApi>(shared_, Throttle::Rank::kOrdinary, metrics);
  }
  std::shared_ptr<Api> NewElectionApi(std::shared_ptr<observe::MetricSet> metrics) override {
    return std::make_shared<RestApi>(shared_, Throttle::Rank::kFirst, metrics);
  }

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace

std::unique_ptr<Connection> Connection::Open(const ConnectOptions& options) {
  auto connection = std::make_unique<RestConnection>(LoadRestConfig(options));
  const RestConfig& rest_config = connection->rest_config();
  observe::LogFields fields{{"server", connection->server()}, {"source", rest_config.source}};
  if (!rest_config.context.empty()) fields.emplace_back("context", rest_config.context);
  if (rest_config.route.proxy) fields.emplace_back("proxy", rest_config.route.proxy->Origin());
  const observe::Logger log;
  log.Info("using API server", fields);
  for (const std::string& warning : rest_config.warnings) log.Warn(warning);
  return connection;
}

}  // namespace davit::kube

#include "tests/support/api_proxy.h"

#include <fmt/core.h>

#include <condition_variable>
#include <deque>
#include <sstream>

#include "host/kube/connection.h"

namespace davit::test {
namespace {

using Clock = std::chrono::steady_clock;

// /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NS]/PLURAL[/NAME[/SUBRESOURCE]].
ProxiedRequest Describe(const net::Request& http) {
  ProxiedRequest request{.http = http, .arrived = Clock::now()};
  std::vector<std::string> steps;
  std::istringstream path(http.target.substr(1, http.target.find('?') - 1));
  for (std::string step; std::getline(path, step, '/');) steps.push_back(step);
  size_t at = !steps.empty() && steps[0] == "api" ? 2 : 3;
  if (steps.size() > at + 2 && steps[at] == "namespaces") at += 2;
  if (steps.size() > at) request.resource = steps[at];
  if (steps.size() > at + 1) request.name = steps[at + 1];

  static const std::map<std::string, std::string> kWrites = {
      {"POST", "create"}, {"PUT", "update"}, {"PATCH", "patch"}, {"DELETE", "delete"}};
  if (kWrites.contains(http.method)) {
    request.verb = kWrites.at(http.method);
  } else if (!request.Query("watch").empty()) {
    request.verb = "watch";
  } else {
    request.verb = request.name.empty() && !request.resource.empty() ? "list" : "get";
  }
  return request;
}

// Only the headers that mean the same on the other connection.
net::Headers EndToEnd(net::Headers headers) {
  std::erase_if(headers, [](const net::Header& header) {
    const net::Headers one = {header};
    return !net::FindHeader(one, "Accept") && !net::FindHeader(one, "Content-Type") &&
           !net::FindHeader(one, "Retry-After") && !net::FindHeader(one, "Warning");
  });
  return headers;
}

// Streaming, since Api::Send would wait out a 429 that the client ought to see.
net::Response Forward(kube::Api& api, net::Request request, const std::stop_token& cancel,
                      net::BodySink& sink) {
  request.headers = EndToEnd(std::move(request.headers));
  for (net::Header& header : request.headers) {
    if (header.value.starts_with("application/vnd.kubernetes.protobuf"))
      header.value.erase(0, header.value.find(',') + 1);
  }
  auto response = api.Stream(request, {.timeout = std::chrono::hours(1), .cancel = cancel}, sink);
  if (!response) {
    return {.status = 502,
            .headers = {{"Content-Type", "text/plain"}},
            .body = response.error().message};
  }
  response->headers = EndToEnd(std::move(response->headers));
  return std::move(*response);
}

}  // namespace

// One watch: the server's side fills a queue on its own thread, and the client's side drains it.
class ApiProxy::Watch : public net::BodySink {
 public:
  void OnOpen() override {
    Change([&] { open_ = true; });
  }

  bool OnData(std::string_view bytes) override {
    partial_ += bytes;
    // Whole events only, so that the stream can be ended between two of them.
    const size_t whole = partial_.rfind('\n') + 1;
    if (whole > 0) Change([&] { held_.emplace_back(Clock::now(), partial_.substr(0, whole)); });
    partial_.erase(0, whole);
    return true;
  }

  void Finish(net::Response response) {
    Change([&] { finished_ = std::move(response); });
  }
  void End(Ending ending) {
    Change([&] { ending_ = ending; });
  }

  // The server's refusal, or nothing once it has opened the stream.
  std::optional<net::Response> AwaitOpening() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return open_ || finished_; });
    return open_ ? std::nullopt : finished_;
  }

  // Adds the events that are due to `events`, and tells whether the watch ends after them.
  // `delay` was in force at `as_of`; an event that is due only later may have a longer one.
  std::optional<Ending> Take(Clock::time_point as_of, std::chrono::milliseconds delay,
                             std::string& events) {
    std::unique_lock lock(mutex_);
    const auto due = [&](Clock::time_point at) {
      return !held_.empty() && held_.front().first + delay <= at;
    };
    changed_.wait_for(lock, std::chrono::milliseconds(20),
                      [&] { return ending_ || due(Clock::now()); });
    if (ending_) return ending_;
    for (; due(as_of); held_.pop_front()) events += held_.front().second;
    if (!finished_ || !held_.empty()) return std::nullopt;
    return finished_->ok() ? Ending::kClose : Ending::kCut;
  }

 private:
  void Change(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::string partial_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool open_ = false;
  std::deque<std::pair<Clock::time_point, std::string>> held_;
  std::optional<net::Response> finished_;
  std::optional<Ending> ending_;
};

std::string ProxiedRequest::Query(std::string_view parameter) const {
  for (const char before : {'?', '&'}) {
    const std::string lead = fmt::format("{}{}=", before, parameter);
    if (const size_t at = http.target.find(lead); at != std::string::npos) {
      const size_t start = at + lead.size();
      return http.target.substr(start, http.target.find('&', start) - start);
    }
  }
  return {};
}

ApiProxy::ApiProxy(const std::string& kubeconfig)
    : api_(kube::Connection::Open({.kubeconfig = kubeconfig})
               ->NewApi(std::make_shared<observe::MetricSet>())),
      server_([this](const net::Request& http, Responder& responder) { Serve(http, responder); }) {}

void ApiProxy::Intercept(Interceptor interceptor) {
  const std::scoped_lock lock(mutex_);
  interceptor_ = std::move(interceptor);
}

net::Response ApiProxy::Fetch(const net::Request& request) {
  struct Collector : net::BodySink {
    bool OnData(std::string_view bytes) override {
      body += bytes;
      return true;
    }
    std::string body;
  } collector;
  net::Response response = Forward(*api_, request, {}, collector);
  if (response.ok()) response.body = std::move(collector.body);
  return response;
}

void ApiProxy::DelayWatches(const std::string& resource, std::chrono::milliseconds delay) {
  const std::scoped_lock lock(mutex_);
  delays_[resource] = delay;
}

std::chrono::milliseconds ApiProxy::DelayOf(const std::string& resource) const {
  const std::scoped_lock lock(mutex_);
  return delays_.contains(resource) ? delays_.at(resource) : std::chrono::milliseconds();
}

void ApiProxy::CloseWatches(const std::string& resource) { EndWatches(resource, Ending::kClose); }
void ApiProxy::ExpireWatches(const std::string& resource) { EndWatches(resource, Ending::kExpire); }
void ApiProxy::CutWatches(const std::string& resource) { EndWatches(resource, Ending::kCut); }

void ApiProxy::EndWatches(const std::string& resource, Ending ending) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [watched, watch] : watches_) {
    if (watched == resource) watch->End(ending);
  }
}

int ApiProxy::OpenWatches(const std::string& resource) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(watches_.count(resource));
}

std::vector<ProxiedRequest> ApiProxy::Requests(const std::string& verb,
                                               const std::string& resource) const {
  const std::scoped_lock lock(mutex_);
  std::vector<ProxiedRequest> matching;
  for (const ProxiedRequest& request : requests_) {
    if ((verb.empty() || request.verb == verb) &&
        (resource.empty() || request.resource == resource)) {
      matching.push_back(request);
    }
  }
  return matching;
}

void ApiProxy::Serve(const net::Request& http, Responder& responder) {
  ProxiedRequest request = Describe(http);
  std::unique_lock lock(mutex_);
  requests_.push_back(request);
  const Interceptor interceptor = interceptor_;
  lock.unlock();
  if (interceptor && interceptor(request, responder)) return;
  if (request.verb == "watch") return ServeWatch(request, responder);
  const net::Response response = Fetch(request.http);
  responder.Send(response.status, response.body, response.headers);
}

void ApiProxy::ServeWatch(const ProxiedRequest& request, Responder& responder) {
  Watch watch;
  const std::jthread reader([&](const std::stop_token& stop) {
    watch.Finish(Forward(*api_, request.http, stop, watch));
  });
  if (const std::optional<net::Response> refusal = watch.AwaitOpening()) {
    responder.Send(refusal->status, refusal->body, refusal->headers);
    return;
  }
  std::unique_lock lock(mutex_);
  const auto registered = watches_.emplace(request.resource, &watch);
  lock.unlock();

  std::optional<Ending> ending;
  for (bool connected = responder.BeginStream(); connected && !ending;) {
    std::string events;
    const Clock::time_point now = Clock::now();
    ending = watch.Take(now, DelayOf(request.resource), events);
    connected = responder.Write(events) && responder.Pause({});
  }
  lock.lock();
  watches_.erase(registered);
  lock.unlock();

  if (ending == Ending::kExpire) {
    responder.Write(R"({"type":"ERROR","object":)" + StatusJson(410, "Expired") + "}\n");
  }
  if (ending && ending != Ending::kCut) responder.EndStream();
}

}  // namespace davit::test

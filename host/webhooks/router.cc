#include "host/webhooks/router.h"

#include <algorithm>

#include "davit/times.h"

namespace davit::webhooks {
namespace {

using namespace std::chrono_literals;
using State = plugin::Lifecycle::State;

net::Response JsonReply(const plugin::Review& review, const plugin::Verdict& verdict) {
  return {200, {{"Content-Type", "application/json"}}, ReviewResponse(review, verdict)};
}

// A little less than the API server waits, which it sends as ?timeout=10s.
base::Duration TimeAllowed(std::string_view target, const plugin::WebhookSpec& spec) {
  constexpr std::string_view kQuery = "?timeout=";
  base::Duration timeout = spec.timeout;
  if (const size_t at = target.find(kQuery); at != std::string_view::npos) {
    const auto sent = ParseDuration(target.substr(at + kQuery.size()));
    timeout = std::clamp<base::Duration>(sent.value_or(timeout), 1s, timeout);
  }
  return timeout - std::max<base::Duration>(timeout / 10, 250ms);
}

}  // namespace

bool IsSynced(const plugin::Instance& instance) {
  const plugin::Lifecycle::Status status = instance.status();
  return !status.drain_requested &&
         (status.state == State::kStandby || status.state == State::kLeading);
}

// One request, until it is answered. The first answer counts.
class Router::Exchange {
 public:
  Exchange(const base::Clock& clock, Target first, std::string webhook_path, std::string text,
           net::HttpServer::Respond respond)
      : target(std::move(first)),
        path(std::move(webhook_path)),
        body(std::move(text)),
        clock_(clock),
        metrics_(target.instance->webhooks().metrics(target.webhook)),
        respond_(std::move(respond)) {
    metrics_.in_flight.Increment();
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    if (!answered_) metrics_.in_flight.Decrement();
  }

  void Refuse(int status, const std::string& cause) {
    answered_ = true;
    Send(net::PlainText(status, cause + "\n"));
  }

  void Answer(const Target& by, plugin::Verdict verdict) {
    if (answered_.exchange(true)) return;
    Send(JsonReply(review,
                   by.instance->webhooks().Conclude(by.webhook, review, std::move(verdict))));
  }

  void Expire(base::Duration allowed) {
    const char* const cause = target.instance->webhooks().accepting()
                                  ? "the plugin did not answer within "
                                  : "the plugin is not running, and did not start within ";
    Answer(target, {.error = cause + FormatDuration(allowed)});
    cancel.request_stop();
  }

  const Target target;  // The best when the request came.
  const std::string path;
  const std::string body;
  plugin::Review review;
  std::stop_source cancel;

 private:
  void Send(net::Response response) {
    metrics_.in_flight.Decrement();
    metrics_.latency.Observe(base::Seconds(clock_.Now() - began_));
    metrics_.CountRequest(response.status);
    respond_(std::move(response));
  }

  const base::Clock& clock_;
  const base::TimePoint began_ = clock_.Now();
  const plugin::WebhookMetrics& metrics_;
  const net::HttpServer::Respond respond_;
  std::atomic<bool> answered_ = false;
};

net::HttpServer::Deadline Router::Handle(net::Request request, net::HttpServer::Respond respond) {
  if (stopping_) {
    respond = [inner = std::move(respond)](net::Response response) {
      response.headers.push_back({"Connection", "close"});
      inner(std::move(response));
    };
  }
  const std::string path = request.target.substr(0, request.target.find('?'));
  const Target target = Find(path);
  if (!target.instance) {
    respond(AnswerUnknown(path, request.body));
    return {};
  }
  const plugin::WebhookSpec& spec = target.instance->manifest().webhooks[target.webhook];
  const auto exchange =
      std::make_shared<Exchange>(clock_, target, path, std::move(request.body), std::move(respond));
  if (request.method != "POST") {
    exchange->Refuse(405, "a webhook takes only POST");
    return {};
  }
  auto review = plugin::Review::Parse(exchange->body, spec.is_conversion());
  if (!review) {
    exchange->Refuse(400, review.error().message);
    return {};
  }
  exchange->review = std::move(*review);
  // Only the deadline owns it, so a request that expires in the queue frees its memory.
  const base::Status queued =
      target.instance->webhooks().threads(spec).Submit([this, weak = std::weak_ptr(exchange)] {
        if (const auto waiting = weak.lock()) Run(*waiting);
      });
  if (!queued) {
    exchange->Refuse(429, queued.error().message);
    return {};
  }
  const base::Duration allowed = TimeAllowed(request.target, spec);
  return {allowed, [exchange, allowed] { exchange->Expire(allowed); }};
}

// In an upgrade, the old instance serves until the new one has synced.
Router::Target Router::Find(const std::string& path) const {
  Target best;
  int best_rank = -1;
  for (const auto& instance : registry_.instances()) {
    const std::optional<size_t> webhook = instance->webhooks().Find(path);
    if (!webhook || !instance->status().active) continue;
    const int rank = !instance->webhooks().accepting() ? 0 : IsSynced(*instance) ? 2 : 1;
    if (rank <= best_rank) continue;
    best = {instance, *webhook};
    best_rank = rank;
  }
  return best;
}

// Waits while the plugin starts or its process is replaced.
void Router::Run(Exchange& exchange) const {
  const std::stop_token cancel = exchange.cancel.get_token();
  const base::TimePoint give_up = clock_.Now() + 30s;  // Nothing cancels it if the client has gone.
  for (Target target = exchange.target; clock_.Now() < give_up; target = Find(exchange.path)) {
    if (target.instance) {
      auto verdict = target.instance->webhooks().Call(target.webhook, exchange.review, cancel);
      if (verdict) return Conclude(exchange, target, std::move(*verdict));
    }
    if (!clock_.SleepFor(10ms, cancel)) return;
  }
}

// A call that fails in an upgrade gets a second try on the new instance. The old one may have been
// revoked, or lack the conversion that the new one's cache is waiting for.
void Router::Conclude(Exchange& exchange, const Target& target, plugin::Verdict verdict) const {
  const std::stop_token cancel = exchange.cancel.get_token();
  if (!verdict.error.empty() && !cancel.stop_requested() &&
      (exchange.review.conversion || target.instance->status().drain_requested)) {
    Target newest;
    for (const auto& instance : registry_.instances()) {
      if (const auto webhook = instance->webhooks().Find(exchange.path))
        newest = {instance, *webhook};
    }
    if (newest.instance && newest.instance != target.instance) {
      auto second = newest.instance->webhooks().Call(newest.webhook, exchange.review, cancel);
      if (second) return exchange.Answer(newest, std::move(*second));
    }
  }
  exchange.Answer(target, std::move(verdict));
}

// A replica that starts with a newer config may lack a webhook that is still registered. That makes
// the leader remove it, so the request is admitted as it would be a moment later.
net::Response Router::AnswerUnknown(const std::string& path, const std::string& body) const {
  for (const auto& [name, skipped] : registry_.skipped()) {
    if (!plugin::AdmissionWebhookAt(path, name)) continue;
    // The API server shows its client the text of a 500, but not that of a 503.
    return net::PlainText(500, "this replica has not loaded the plugin " + name + "\n");
  }
  if (!is_registered_(path)) return net::PlainText(404, "this host has no such webhook\n");
  const auto review = plugin::Review::Parse(body, /*conversion=*/false);
  if (!review) return net::PlainText(400, review.error().message + "\n");
  return JsonReply(*review, {.warnings = {"the webhook " + path + " is being removed"}});
}

}  // namespace davit::webhooks

#include "host/endpoints/authorizer.h"

#include <fmt/core.h>

#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/endpoints/endpoints.h"
#include "host/kube/api_error.h"

namespace davit::endpoints {
namespace {

using json::JsonView;

// Together they stay far below the server's limit on connections, which the probes share.
constexpr size_t kMostThreads = 4;
constexpr size_t kMostWaiting = 32;

std::string TokenOf(const net::Request& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view header = net::FindHeader(request.headers, "Authorization").value_or("");
  if (base::AsciiLower(header.substr(0, kScheme.size())) != kScheme) return "";
  return std::string(
      header.substr(std::min(header.find_first_not_of(' ', kScheme.size()), header.size())));
}

net::Response Unauthorized(std::string text) {
  net::Response response = net::PlainText(401, std::move(text));
  response.headers.push_back({"WWW-Authenticate", "Bearer"});
  return response;
}

}  // namespace

Authorizer::Authorizer(std::shared_ptr<kube::Api> api, const base::Clock& clock)
    : api_(std::move(api)),
      clock_(clock),
      warnings_(clock, 1.0 / 60, 1),
      reviews_("reviews", kMostThreads, kMostWaiting) {}

void Authorizer::Authorize(const net::Request& request, const net::ServerOptions::Decide& decide) {
  const std::string token = TokenOf(request);
  if (token.empty()) return decide(Unauthorized("this path needs a bearer token\n"));
  const std::string path = PathOf(request);
  const std::string key = base::Sha256Hex(path + " " + token);
  if (const auto known = Recall(key)) return decide(known->refusal);
  const base::Status submitted = reviews_.Submit([this, token, path, key, decide] {
    if (const auto known = Recall(key)) return decide(known->refusal);
    try {
      const Refusal refusal = Review(token, path);
      Remember(key, refusal);
      decide(refusal);
    } catch (const base::StatusError& error) {
      decide(Unavailable(error.what()));
    }
  });
  if (!submitted) decide(net::PlainText(503, "too many tokens wait for a review\n"));
}

std::optional<Authorizer::Decision> Authorizer::Recall(const std::string& key) {
  const base::MutexLock lock(mutex_);
  const auto found = decisions_.find(key);
  if (found == decisions_.end() || found->second.expiry <= clock_.Now()) return std::nullopt;
  return found->second;
}

void Authorizer::Remember(const std::string& key, const Refusal& refusal) {
  const base::TimePoint now = clock_.Now();
  const base::MutexLock lock(mutex_);
  if (decisions_.size() >= kMaxRemembered) {
    // Wrong tokens must not push out the right ones.
    std::erase_if(decisions_, [&](const auto& entry) {
      return entry.second.refusal || entry.second.expiry <= now;
    });
    if (decisions_.size() >= kMaxRemembered) return;
  }
  decisions_[key] = {refusal, now + (refusal ? kRefusedFor : kAllowedFor)};
}

Authorizer::Refusal Authorizer::Review(const std::string& token, const std::string& path) const {
  json::JsonWriter json;
  json.BeginObject().Key("spec").BeginObject().Member("token", token).EndObject().EndObject();
  const std::string identity = Create("/apis/authentication.k8s.io/v1/tokenreviews", json.Take());
  const JsonView status = JsonView::Trusted(identity)["status"];
  if (!status["authenticated"].IsTrue())
    return Unauthorized("the API server does not accept the token\n");

  // The server does not look up a user's groups.
  const JsonView user = status["user"];
  json = {};
  json.BeginObject().Key("spec").BeginObject().Member("user", user["username"]);
  json.Member("uid", user["uid"]).Member("groups", user["groups"]).Member("extra", user["extra"]);
  json.Key("nonResourceAttributes").BeginObject().Member("verb", "get").Member("path", path);
  json.EndObject().EndObject().EndObject();
  const std::string access =
      Create("/apis/authorization.k8s.io/v1/subjectaccessreviews", json.Take());
  if (JsonView::Trusted(access)["status"]["allowed"].IsTrue()) return std::nullopt;
  return net::PlainText(403,
                        fmt::format("the user {} may not get the nonResourceURL {}\n",
                                    base::Printable(user["username"].String()), base::Quote(path)));
}

std::string Authorizer::Create(const char* target, std::string body) const {
  const auto response =
      api_->Send({"POST", target, {{"Content-Type", "application/json"}}, std::move(body)},
                 {.timeout = std::chrono::seconds(4)});
  if (!response || !response->ok()) throw base::StatusError(kube::ErrorOf(response));
  const auto review = JsonView::Parse(response->body);
  if (!review) throw base::StatusError(review.error());
  return std::string(review->text());
}

// The cause goes only to the log, since the client is not known to have any right.
net::Response Authorizer::Unavailable(const std::string& cause) {
  if (warnings_.TryTake()) observe::Logger().Error("cannot review a token", {{"error", cause}});
  return net::PlainText(503, "the token cannot be reviewed; the host's log says why\n");
}

}  // namespace davit::endpoints

#include "host/election/lease_client.h"

#include "davit/text.h"
#include "host/json/json_writer.h"
#include "host/wire/watch_decoder.h"

namespace davit::election {
namespace {

kube::Target LeaseTarget(const std::string& name_space, const std::string& name) {
  return {kLeases, name_space, name};
}

class LeaseEvents final : public wire::WatchDecoder {
 public:
  explicit LeaseEvents(const std::function<bool(Lease)>& on_change) : on_change_(on_change) {}

  bool failed() const { return failed_; }

 private:
  bool OnEvent(wire::WatchEventType type, json::JsonView object) override {
    using enum wire::WatchEventType;
    if (type == kBookmark) return true;
    auto lease = type == kAdded || type == kModified ? Lease::From(object) : std::nullopt;
    failed_ = !lease;
    return lease && on_change_(std::move(*lease));
  }

  bool OnSkipped(wire::WatchEventType /*type*/, const wire::SkippedObject& /*object*/) override {
    failed_ = true;
    return false;
  }

  const std::function<bool(Lease)>& on_change_;
  bool failed_ = false;
};

}  // namespace

LeaseResult LeaseClient::Get(const net::CallOptions& options) {
  return Send("GET", name_, "", options);
}

LeaseResult LeaseClient::Create(const LeaseRecord& record, const Annotations& annotations,
                                const net::CallOptions& options, const Labels& labels) {
  return Send("POST", "", Lease::NewBody(name_, record, annotations, labels), options);
}

LeaseResult LeaseClient::Update(const Lease& current, const LeaseRecord& record,
                                const net::CallOptions& options) {
  return Send("PUT", name_, current.UpdateBody(record), options);
}

base::Status LeaseClient::Delete(const Lease& current, const net::CallOptions& options) {
  json::JsonWriter body;
  body.BeginObject().Key("preconditions").BeginObject();
  body.Member("resourceVersion", current.resource_version()).EndObject().EndObject();
  const auto response = api_->Send({"DELETE",
                                    LeaseTarget(name_space_, name_).str(),
                                    {{"Content-Type", "application/json"}},
                                    body.Take()},
                                   options);
  if (!response || (!response->ok() && response->status != 404)) return kube::ErrorOf(response);
  return base::Ok{};
}

LeaseResult LeaseClient::EditAnnotations(const std::function<void(Annotations&)>& edit,
                                         const net::CallOptions& options) {
  constexpr int kTries = 5;
  for (int tries = 1;; ++tries) {
    LeaseResult lease = Get(options);
    if (!lease) return lease;
    Annotations annotations = lease->annotations();
    edit(annotations);
    if (annotations == lease->annotations()) return lease;
    lease = Send("PUT", name_, lease->With(annotations).json(), options);
    if (lease || lease.error().code != 409 || tries == kTries) return lease;
  }
}

bool LeaseClient::Watch(const Lease& from, std::chrono::seconds span,
                        const net::CallOptions& options,
                        const std::function<bool(Lease)>& on_change) {
  kube::Target target = LeaseTarget(name_space_, "");
  target.Query("watch", "1")
      .Query("fieldSelector", "metadata.name=" + name_)
      .Query("resourceVersion", from.resource_version())
      .Query("timeoutSeconds", std::to_string(span.count()));
  LeaseEvents events(on_change);
  const auto response = api_->Stream({.target = target.str()}, options, events);
  return response && response->ok() && !events.failed() && !events.broken();
}

LeaseResult LeaseClient::Send(const char* method, const std::string& name, std::string body,
                              const net::CallOptions& options) {
  net::Request request{
      .method = method, .target = LeaseTarget(name_space_, name).str(), .body = std::move(body)};
  if (!request.body.empty()) request.headers.push_back({"Content-Type", "application/json"});
  const auto response = api_->Send(request, options);
  if (!response || !response->ok()) return kube::ErrorOf(response);
  const auto json = json::JsonView::Parse(response->body);
  auto lease = json ? Lease::From(*json) : std::nullopt;
  if (!lease) return base::Error{.message = "the server's reply is not a Lease"};
  return std::move(*lease);
}

std::string LabelValueOf(const std::string& lease) {
  return IsLabelValue(lease) ? lease : StableHash(lease);
}

base::Result<std::vector<Lease>> ListLeases(kube::Api& api, const std::string& name_space,
                                            const std::string& label_selector,
                                            const net::CallOptions& options) {
  const auto response =
      api.Send({.target = LeaseTarget(name_space, "").Query("labelSelector", label_selector).str()},
               options);
  if (!response || !response->ok()) return kube::ErrorOf(response);
  const auto list = json::JsonView::Parse(response->body);
  if (!list || !(*list)["kind"].IsString("LeaseList")) {
    return base::Failed("the server's reply is not a list of Leases");
  }
  std::vector<Lease> leases;
  for (const json::JsonView item : (*list)["items"].Elements()) {
    if (auto lease = Lease::From(item)) leases.push_back(std::move(*lease));
  }
  return leases;
}

}  // namespace davit::election

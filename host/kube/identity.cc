#include "host/kube/identity.h"

#include <fmt/core.h>

#include "host/base/version.h"

namespace davit::kube {
namespace {

class ApiWithHeaders final : public Api {
 public:
  ApiWithHeaders(std::shared_ptr<Api> api, net::Headers headers)
      : api_(std::move(api)), headers_(std::move(headers)) {}

  base::Result<net::Response> Send(const net::Request& request,
                                   const net::CallOptions& options) override {
    return api_->Send(WithHeaders(request), options);
  }
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override {
    return api_->Stream(WithHeaders(request), options, sink);
  }

 private:
  net::Request WithHeaders(net::Request request) const {
    request.headers.insert(request.headers.end(), headers_.begin(), headers_.end());
    return request;
  }

  const std::shared_ptr<Api> api_;
  const net::Headers headers_;
};

}  // namespace

std::shared_ptr<Api> As(const Identity& identity, std::shared_ptr<Api> api) {
  net::Headers headers;
  if (!identity.plugin.empty()) {
    headers.push_back(
        {"User-Agent", fmt::format("davit/{} (plugin {})", base::Version(), identity.plugin)});
  }
  // The server adds the account's groups itself.
  if (!identity.service_account.empty()) {
    headers.push_back(
        {"Impersonate-User", fmt::format("system:serviceaccount:{}:{}", identity.name_space,
                                         identity.service_account)});
  }
  return std::make_shared<ApiWithHeaders>(std::move(api), std::move(headers));
}

}  // namespace davit::kube

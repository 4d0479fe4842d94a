#include "host/kube/identity.h"

#include <gmock/gmock.h>

#include "host/base/version.h"

namespace davit::kube {
namespace {

// Answers with the request's headers.
class EchoApi : public Api {
 public:
  base::Result<net::Response> Send(const net::Request& request,
                                   const net::CallOptions& /*options*/) override {
    return net::Response{200, request.headers};
  }
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& /*sink*/) override {
    return Send(request, options);
  }
};

TEST(IdentityTest, ARequestNamesItsPluginAndImpersonatesOnlyAnAccountThatIsGiven) {
  const auto echo = std::make_shared<EchoApi>();
  const net::Headers own = As({"acme", "ns", ""}, echo)->Send({}, {})->headers;
  EXPECT_EQ(net::FindHeader(own, "User-Agent"),
            "davit/" + std::string(base::Version()) + " (plugin acme)");
  EXPECT_FALSE(net::FindHeader(own, "Impersonate-User"));
  const net::Headers other = As({"acme", "ns", "a"}, echo)->Send({}, {})->headers;
  EXPECT_EQ(net::FindHeader(other, "Impersonate-User"), "system:serviceaccount:ns:a");
}

}  // namespace
}  // namespace davit::kube

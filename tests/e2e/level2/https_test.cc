// Outbound HTTPS. The real API server serves as the remote end, since it checks client
// certificates.
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class HttpsTest : public LevelTwoTest {
 protected:
  HttpsTest() { puppet_.manifest().Edit("http") = true; }

  // Asks the server who the caller is.
  void PrepareCall(const std::string& name, Json members) {
    const Json review = Ref("authentication.k8s.io/v1", "SelfSubjectReview").With();
    Prepare(name, DAVIT_OP_HTTP,
            members.Merge(
                {{"method", "POST"},
                 {"url", cluster().url() + "/apis/authentication.k8s.io/v1/selfsubjectreviews"},
                 {"headers", {{"Content-Type", "application/json"}}},
                 {"body", review.Dump()}}));
  }

  void PrepareCallAs(const std::string& name) {
    const testing::User user = cluster().NewCertificateUser(name);
    PrepareCall(name, {{"ca", cluster().ca_pem()},
                       {"clientCertificate", user.certificate},
                       {"clientKey", user.key}});
  }

  static Json UserIn(const Json& result) {
    return Json::Parse(result.At("payload.body").AsString()).At("status.userInfo.username");
  }
};
DAVIT_TEST_IN_BOTH_MODES(HttpsTest);

TEST_P(HttpsTest, EachCallPresentsItsOwnCertificate) {
  PrepareCallAs("one");
  PrepareCallAs("two");
  PrepareCall("nobody", {{"ca", cluster().ca_pem()}});
  Run({puppet_.Entry()});

  EXPECT_EQ(UserIn(Trigger("one")), "one");
  EXPECT_EQ(UserIn(Trigger("two")), "two");
  EXPECT_THAT(Trigger("nobody").At("payload.status").AsInt(), ::testing::AnyOf(401, 403));
}

TEST_P(HttpsTest, AServerIsTrustedOnlyByTheGivenCaOrTheSystemsRoots) {
  PrepareCallAs("trusting");
  PrepareCall("roots", Json::Object());
  PrepareCall("other", {{"ca", cluster().NewCertificateUser("no-ca").certificate}});
  Run({puppet_.Entry()});

  ASSERT_EQ(Trigger("trusting")["status"], DAVIT_OK);
  for (const char* name : {"roots", "other"}) {
    const Json result = Trigger(name);
    EXPECT_EQ(result["status"], DAVIT_UNAVAILABLE) << name;
    EXPECT_THAT(result.At("payload.message").AsString(), HasSubstr("certificate")) << name;
  }
}

TEST_P(HttpsTest, TheSystemsRootsAreUsedByDefault) {
  const testing::TempDir folder;
  PrepareCall("roots", Json::Object());
  StartHost({.config = ConfigWith({puppet_.Entry()}),
             .environment = {{"SSL_CERT_FILE", folder.Write("roots.pem", cluster().ca_pem())}}});

  EXPECT_EQ(Trigger("roots")["status"], DAVIT_OK);
}

TEST_P(HttpsTest, WrongCertificatesAreRefusedWithoutBeingShown) {
  const testing::User user = cluster().NewCertificateUser("one");
  const std::string other_key = cluster().NewCertificateUser("two").key;
  PrepareCall("no-pem", {{"ca", "secret-text"}});
  PrepareCall("no-key", {{"clientCertificate", user.certificate}});
  PrepareCall("no-certificate", {{"clientKey", user.key}});
  PrepareCall("mismatch", {{"clientCertificate", user.certificate}, {"clientKey", other_key}});
  Prepare("plain", DAVIT_OP_HTTP,
          {{"method", "GET"}, {"url", "http://127.0.0.1:1"}, {"ca", cluster().ca_pem()}});
  Run({puppet_.Entry()});

  for (const char* name : {"no-pem", "no-key", "no-certificate", "mismatch", "plain"}) {
    const Json result = Trigger(name);
    EXPECT_EQ(result["status"], DAVIT_BAD_REQUEST) << result;
    EXPECT_THAT(result.Dump(), Not(::testing::AnyOf(HasSubstr("secret-text"),
                                                    HasSubstr(other_key.substr(30, 30)))));
  }
}

}  // namespace
}  // namespace davit::test

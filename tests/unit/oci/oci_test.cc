#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "host/base/encoding.h"
#include "host/oci/artifact.h"
#include "host/os/files.h"
#include "tests/support/scripted_server.h"

namespace davit::oci {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kSum(64, 'a');

TEST(ReferenceTest, ATagBesideTheDigestIsIgnored) {
  EXPECT_EQ(Reference::Parse("Reg.Example:5000/a/b:1.0@sha256:" + kSum)->ToString(),
            "reg.example:5000/a/b@sha256:" + kSum);
  EXPECT_EQ(Reference::Parse("[::1]:5000/a@sha256:" + kSum)->host, "[::1]:5000");
}

TEST(ReferenceTest, AMistakeIsRefusedWithItsCause) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"reg.example/a:1.0", "`oras resolve reg.example/a:1.0`"},
                                          {"acme/a@sha256:" + kSum, "names no registry"},
                                          {"reg.example:0/a@sha256:" + kSum, "names no registry"},
                                          {"oci://reg.example/a@sha256:" + kSum, "a scheme"},
                                          {"reg.example/a/../b@sha256:" + kSum, "its repository"},
                                          {"reg.example/a?b@sha256:" + kSum, "its repository"},
                                          {"reg.example/a@sha256:abc", "its digest"}}) {
    EXPECT_THAT(Reference::Parse(text).error().message, HasSubstr(cause));
  }
}

TEST(ChallengeTest, AValueMayHoldCommasOrLackQuotes) {
  const Challenge challenge =
      Challenge::Parse(R"(BEARER Realm="https://a/t", scope="r:a:pull,push",service=s)");
  EXPECT_EQ(challenge.scheme, "bearer");
  EXPECT_EQ(challenge.parameters,
            (std::map<std::string, std::string>{
                {"realm", "https://a/t"}, {"scope", "r:a:pull,push"}, {"service", "s"}}));
}

class PullTest : public ::testing::Test {
 public:
  ~PullTest() override { std::filesystem::remove(auth_file_); }

 protected:
  std::string Add(const std::string& content) {
    std::string sum = base::Sha256Hex(content);
    content_[sum] = content;
    return sum;
  }

  std::string AddArtifact(const std::string& file) {
    return Add(
        R"({"layers":[{"mediaType":"application/vnd.davit.plugin.so.v1","size":4,"digest":"sha256:)" +
        Add(file) + R"("}]})");
  }

  // The file, or the error.
  std::string Pull(const std::string& sha256) const {
    try {
      return PullPlugin({{{.host = registry_.address(), .plain_http = true}}, auth_file_},
                        {registry_.address(), "acme", sha256}, {});
    } catch (const base::StatusError& error) {
      return error.what();
    }
  }

  void SetAuthFile(const std::string& entry) const {
    ASSERT_TRUE(os::WriteFile(
        auth_file_, R"({"auths":{"http://)" + registry_.address() + R"(/v1/":)" + entry + "}}"));
  }

  const std::string auth_file_ = ::testing::TempDir() + "davit-auth-" + std::to_string(getpid());
  std::map<std::string, std::string> content_;
  // It also gives tokens.
  const test::ScriptedServer storage_{[this](const net::Request& request, test::Responder& out) {
    if (request.target.starts_with("/token?")) {
      const bool known = net::FindHeader(request.headers, "Authorization") ==
                         net::BasicAuthorization("me", "secret");
      out.Send(known ? 200 : 401, known ? R"({"access_token":"t"})" : "");
    } else if (const auto found = content_.find(request.target.substr(1));
               found != content_.end()) {
      out.Send(200, found->second);
    } else {
      out.Send(404, R"({"errors":[{"message":"unknown"}]})");
    }
  }};
  const test::ScriptedServer registry_{[this](const net::Request& request, test::Responder& out) {
    if (net::FindHeader(request.headers, "Authorization") != "Bearer t") {
      out.Send(
          401, "",
          {{"WWW-Authenticate", "Bearer realm=\"" + storage_.url() + "/token\",service=\"s\""}});
      return;
    }
    out.Send(
        307, "",
        {{"Location", storage_.url() + "/" + request.target.substr(request.target.find(':') + 1)}});
  }};
};

TEST_F(PullTest, ItLogsInOnceAndARedirectCarriesNoCredentials) {
  SetAuthFile(R"({"auth":"bWU6c2VjcmV0"})");
  EXPECT_EQ(Pull(AddArtifact("file")), "file");
  const std::vector<net::Request> requests = storage_.requests();
  ASSERT_EQ(requests.size(), 3);
  EXPECT_EQ(requests[0].target, "/token?service=s&scope=repository%3Aacme%3Apull");
  EXPECT_FALSE(net::FindHeader(requests[1].headers, "Authorization"));
  EXPECT_FALSE(net::FindHeader(requests[2].headers, "Authorization"));
}

TEST_F(PullTest, AWrongLoginIsNamedAndNotRepeated) {
  SetAuthFile(R"({"username":"me","password":"hunter2"})");
  EXPECT_THAT(Pull(kSum),
              ::testing::AllOf(HasSubstr("gives no token: HTTP 401"), Not(HasSubstr("hunter2"))));
  SetAuthFile("{}");
  EXPECT_THAT(Pull(kSum), HasSubstr("credential helpers are not run"));
}

TEST_F(PullTest, EveryDigestOnTheWayIsChecked) {
  SetAuthFile(R"({"username":"me","password":"secret"})");
  const std::string artifact = AddArtifact("file");
  const auto entry = [](const std::string& sum, const std::string& architecture) {
    return R"({"digest":"sha256:)" + sum + R"(","platform":{"os":"linux","architecture":")" +
           architecture + R"("}})";
  };
  const std::string index = Add(R"({"manifests":[)" + entry(kSum, "mips") + "," +
                                entry(artifact, "amd64") + "," + entry(artifact, "arm64") + "]}");
  ASSERT_EQ(Pull(index), "file");
  for (const std::string& sum : {index, artifact, base::Sha256Hex("file")}) {
    content_[sum] += " ";
    EXPECT_THAT(Pull(index), HasSubstr("and not sha256:" + sum));
    content_[sum].pop_back();
  }
  EXPECT_THAT(Pull(Add(R"({"manifests":[)" + entry(kSum, "mips") + "]}")),
              HasSubstr("only for \"linux/mips\""));
  EXPECT_THAT(Pull(Add(R"({"layers":[{"mediaType":"tar"}]})")), HasSubstr("it is no plugin"));
  EXPECT_THAT(Pull(kSum), HasSubstr("HTTP 404, \"unknown\""));
}

}  // namespace
}  // namespace davit::oci

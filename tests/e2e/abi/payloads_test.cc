// What a plugin in C sends arrives as it was meant, and so does what it is sent.
#include <fmt/core.h>

#include <atomic>
#include <random>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::IsEmpty;
using testing::Ref;

// Writes strings as JSON, in any of the ways that JSON allows.
class Speller {
 public:
  std::u32string NewString() {
    static const std::u32string kAwkward =
        std::u32string(U"\"\\/<>&~#:,-?{}[]'%*!|@ \t\n\r\b\f\x1b\x7f\x85\x92\xa0") +
        U"\u2028\u2029\ufeff\ufffd\xfffe\xffff\U0001f600\U0010ffff" + U'\0';
    std::u32string text(Below(60) == 0 ? 400 : Below(12), U' ');
    for (char32_t& code : text) {
      code =
          Below(3) > 0 ? kAwkward[Below(kAwkward.size())] : Below(Below(2) > 0 ? 0x100 : 0x110000);
      if (code >= 0xD800 && code <= 0xDFFF) code = U'a';
    }
    return text;
  }

  std::string Spell(const std::u32string& text) {
    std::string json = Space() + '"';
    for (const char32_t code : text) json += Spell(code);
    return json + '"' + Space();
  }

 private:
  size_t Below(size_t end) { return random_() % end; }
  std::string Space() { return std::string(Below(2), " \t\n\r"[Below(4)]); }

  std::string Spell(unsigned code) {
    if (code == '/' && Below(2) == 0) return "\\/";
    std::string escaped = code < 0x10000 ? fmt::format("\\u{:04X}", code)
                                         : fmt::format("\\u{:x}\\u{:x}", 0xD7C0 + (code >> 10U),
                                                       0xDC00 + (code & 0x3FFU));
    if (Below(2) == 0) return escaped;
    const Json decoded = Json::Parse('"' + escaped + '"');
    if (code >= ' ' && code != '"' && code != '\\') return decoded.AsString();
    const std::string dumped = decoded.Dump();
    return dumped.substr(1, dumped.size() - 2);
  }

  std::mt19937 random_{20};
};

class PayloadsTest : public PuppetTest {
 protected:
  void Allow(const Json& permission) { puppet_.manifest().Edit("permissions").Append(permission); }

  HostProcess& Perform(const std::vector<Json>& steps, const testing::Access& access = {}) {
    Put("trigger");
    puppet_.OnReconcile("trigger", steps);
    return StartHost({.config = ConfigWith({puppet_.Entry()})}, access);
  }

  // Writes the JSON text `spec` to a custom resource in each way, and tests it as `same`.
  void ExpectToSurvive(const std::string& spec, const std::string& same, const Json& expected) {
    client().InstallCrd(testing::SchemalessCrd("payloads.test", "Note", "notes"));
    Allow({{"group", "payloads.test"},
           {"resource", "notes"},
           {"verbs", Json::Array({"create", "patch", "apply"})}});
    const auto step = [&](uint32_t operation, const char* label, const char* name,
                          const std::string& members) {
      const std::string text = fmt::format(
          R"({{"group":"payloads.test","version":"v1","resource":"notes","namespace":"{}","name":"{}",{}}})",
          ns(), name, members);
      return Invoke(operation, nullptr, {{"text", text}, {"label", label}});
    };
    const auto object = [](const char* name, const std::string& content) {
      return fmt::format(
          R"("object":{{"apiVersion":"payloads.test/v1","kind":"Note","metadata":{{"name":"{}"}},"spec":{}}})",
          name, content);
    };
    const auto patch = [](const char* operation, const std::string& value) {
      return fmt::format(R"("type":"json","patch":[{{"op":"{}","path":"/spec","value":{}}}])",
                         operation, value);
    };
    for (const char* name : {"merged", "added"}) {
      client().Create(Ref("payloads.test/v1", "Note", ns(), name).With());
    }
    Perform({step(DAVIT_OP_CREATE, "create", "", object("created", spec)),
             step(DAVIT_OP_PATCH, "test", "created", patch("test", same)),
             step(DAVIT_OP_PATCH, "merge", "merged", R"("patch":{"spec":)" + spec + "}"),
             step(DAVIT_OP_PATCH, "add", "added", patch("add", spec)),
             step(DAVIT_OP_APPLY, "apply", "applied", object("applied", spec))});
    for (const char* label : {"create", "test", "merge", "add", "apply"}) {
      const Json result = puppet_.ResultOf(label);
      EXPECT_EQ(result["status"], DAVIT_OK) << label << ": " << result.At("payload.message");
      EXPECT_TRUE(result.At("payload.spec") == expected) << label;
    }
  }

  Puppet puppet_{"subject", ns()};
};

TEST_F(PayloadsTest, AnyStringInAnySpellingSurvivesEveryKindOfWrite) {
  Speller speller;
  std::set<std::u32string> strings = {
      U"/search?a=1&b=2", U"x<y", U"<<",         U"null", U"~", U"yes", U"1e3",
      U"2030-01-01",      U"",    U"a \u2028 b", U" --- "};
  strings.insert(std::u32string(1100, U'k'));
  while (strings.size() < 300) strings.insert(speller.NewString());
  const auto spell = [&] {
    std::string json;
    for (const std::u32string& text : strings) {
      json += (json.empty() ? "{" : ",") + speller.Spell(text) + ":" + speller.Spell(text);
    }
    return json + "}";
  };
  const std::string spec = spell();
  ExpectToSurvive(spec, spell(), Json::Parse(spec));
}

TEST_F(PayloadsTest, NumbersSurviveWritesAndHalfASurrogatePairIsReplaced) {
  const std::string spec = R"({"a":[1.0,1E3,-0,0.50,1e-7,0.00001,9007199254740993,)"
                           R"(-1.2345678901234567e20,1e21,true,false],"b":"\ud83d!\ude00"})";
  ExpectToSurvive(spec, spec,
                  Json::Parse(R"({"a":[1,1000,0,0.5,1e-7,0.00001,9007199254740993,)"
                              R"(-123456789012345670000,1e+21,true,false],"b":"\ufffd!\ufffd"})"));
}

// The control plane has no kubelet, so the proxy answers for one.
TEST_F(PayloadsTest, TheContentTypeDecidesWhetherASubresourcesReplyIsText) {
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([](ProxiedRequest& request, Responder& out) {
    if (request.resource != "pods") return false;
    const char* const type =
        request.name == "object" ? "Application/JSON; charset=utf-8" : "text/plain";
    out.Send(200, request.name == "bytes" ? "a\xff" : "{\"level\":1}\n", {{"Content-Type", type}});
    return true;
  });
  Allow({{"resource", "pods"}, {"subresource", "log"}, {"verbs", Json::Array({"get"})}});
  std::vector<Json> steps;
  for (const char* name : {"text", "object", "bytes"}) {
    Json target = Target(name, {{"subresource", "log"}});
    target.Edit("resource") = "pods";
    steps.push_back(Invoke(DAVIT_OP_GET, target, {{"label", name}}));
  }
  Perform(steps, {.server = proxy.url()});
  EXPECT_EQ(puppet_.ResultOf("text")["payload"], Json({{"body", "{\"level\":1}\n"}}));
  EXPECT_EQ(puppet_.ResultOf("object")["payload"], Json({{"level", 1}}));
  EXPECT_EQ(puppet_.ResultOf("bytes")["payload"],
            Json({{"body", "a\ufffd"}, {"bodyBase64", "Yf8="}}));
}

TEST_F(PayloadsTest, AnEventOutlastsAShortOutageAndIsRecordedOnce) {
  std::atomic<int> tries = 0;
  ApiProxy proxy(cluster().kubeconfig());
  proxy.Intercept([&](ProxiedRequest& request, Responder& out) {
    if (request.resource != "events") return false;
    const int number = ++tries;
    if (number == 1) proxy.Fetch(request.http);  // It lands, and the reply is lost.
    if (number == 2) out.SendStatus(503, "ServiceUnavailable");
    return number <= 2;
  });
  puppet_.manifest().Edit("events") = Json::Array({ns()});
  const auto event = [&](const char* reason) {
    const Json object = {
        {"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"namespace", ns()}, {"name", "a"}};
    return Invoke(DAVIT_OP_EVENT, {{"object", object}, {"type", "Normal"}, {"reason", reason}});
  };
  HostProcess& host = Perform({event("First"), event("Second")}, {.server = proxy.url()});
  const Ref events("v1", "Event", ns());
  ASSERT_TRUE(Eventually([&] { return !client().List(events, "", "reason=Second").empty(); }));
  const std::vector<Json> first = client().List(events, "", "reason=First");
  ASSERT_EQ(first.size(), 1);
  EXPECT_EQ(first[0]["count"], 1);
  EXPECT_THAT(host.LogLines({"could not record"}), IsEmpty());
}

TEST_F(PayloadsTest, ADryRunLogsNothingOfAUrlButItsHost) {
  const ScriptedServer web([](const net::Request&, Responder& out) { out.Send(200, ""); });
  puppet_.manifest().Edit("http") = true;
  const auto post = [](const std::string& url, const char* label) {
    return Invoke(DAVIT_OP_HTTP, {{"method", "POST"}, {"url", url}}, {{"label", label}});
  };
  puppet_.OnReconcile("", {post("http://hush:hush@" + web.address() + "/hush@hush?hush#hush", "a"),
                           post(web.address() + "/hush", "malformed")});
  Put("trigger");
  HostProcess& host = Run({puppet_.Entry({{"dryRun", true}})});
  EXPECT_TRUE(host.WaitForLog({"dry run", web.address()}));
  EXPECT_TRUE(host.WaitForLog({"dry run", "malformed URL"}));
  EXPECT_THAT(host.LogLines({"hush"}), IsEmpty());
}

}  // namespace
}  // namespace davit::test

#pragma once

#include "davit/text.h"
#include "host/net/web_client.h"
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {

inline constexpr const char* kValidating = "ValidatingWebhookConfiguration";
inline constexpr const char* kMutating = "MutatingWebhookConfiguration";

class WebhookTest : public PuppetTest {
 protected:
  std::string host_ns() const { return ns() + "-host"; }

  // Its webhooks are for the test's namespace alone, unless `settings` say otherwise.
  Json Probe(const Json& settings = Json::Object(), const Json& entry = Json::Object()) const {
    const Json config = Json{{"namespaces", "kubernetes.io/metadata.name=" + ns()}}.Merge(settings);
    return Json{{"name", "probe"}, {"path", WEBHOOK_PROBE}, {"config", config}}.Merge(entry);
  }

  HostProcess& Serve(const Json& config, const testing::Access& access = {}) {
    HostProcess& host = StartHost({.config = config, .serve_webhooks = true}, access);
    if (!host.WaitForWebhooks())
      throw std::runtime_error("not registered: " + host.Status().Dump());
    return host;
  }

  Ref Configuration(const std::string& kind) const {
    return {"admissionregistration.k8s.io/v1", kind, "", "davit." + host_ns() + ".davit.dev"};
  }

  // Creates a ConfigMap that gives the probe that order.
  Json Ask(const std::string& order, const std::string& name_space = {}) const {
    return client().Create(
        Ref("v1", "ConfigMap", name_space.empty() ? ns() : name_space)
            .With({{"metadata", {{"generateName", "a-"}}}, {"data", {{"do", order}}}}));
  }

  // Empty if it is admitted.
  std::string RefusalOf(const std::string& order, const std::string& name_space = {}) const {
    try {
      Ask(order, name_space);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  static std::string TagOf(const Json& object) {
    return object.At(AnnotationPath("example.com/tag")).AsString();
  }

  // Calls a registered webhook as the API server would, on a new connection.
  static base::Result<net::Response> Post(const Json& webhook, std::string body,
                                          const std::string& suffix = {}) {
    const Json& target = webhook["clientConfig"];
    return net::NewWebClient()->Send(
        target["url"].AsString() + suffix, {.method = "POST", .body = std::move(body)},
        {.timeout = testing::kPatience}, {*Base64Decode(target["caBundle"].AsString())});
  }

  static std::string ReviewOf(const std::string& order) {
    return Json{{"apiVersion", "admission.k8s.io/v1"},
                {"kind", "AdmissionReview"},
                {"request",
                 {{"uid", "1"}, {"operation", "CREATE"}, {"object", {{"data", {{"do", order}}}}}}}}
        .Dump();
  }
};

}  // namespace davit::test

// What serving webhooks costs. The benchmark calls them itself, as the API server would.
#include <fmt/core.h>

#include <atomic>
#include <latch>
#include <thread>

#include "davit/text.h"
#include "host/net/web_client.h"
#include "tests/bench/fixture.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

// A Pod as the server stores it, with variables added until it has 10 KB.
std::string ReviewOfAPod(testing::ApiClient& client) {
  LoadPods(client, 1);
  Json pod = client.List({"v1", "Pod"}).at(0);
  Json& variables = pod.Edit("spec").Edit("containers").EditItems().at(0).Edit("env");
  while (pod.Dump().size() < 10'000) {
    variables.Append({{"name", fmt::format("SETTING_{}", variables.size())}, {"value", "a value"}});
  }
  return Json{{"apiVersion", "admission.k8s.io/v1"},
              {"kind", "AdmissionReview"},
              {"request", {{"uid", "1"}, {"operation", "CREATE"}, {"object", pod}}}}
      .Dump();
}

class Caller {
 public:
  Caller(testing::ApiClient& client, const std::string& kind, std::string review)
      : review_(std::move(review)),
        target_(client.List({"admissionregistration.k8s.io/v1", kind})
                    .at(0)
                    .At("webhooks[0].clientConfig")),
        tls_{Base64Decode(target_["caBundle"].AsString()).value_or("")} {}

  bool Call(net::WebClient& web) const {
    const auto reply =
        web.Send(target_["url"].AsString(), {.method = "POST", .body = review_}, {}, tls_);
    return reply && reply->body.find(R"("allowed":true)") != std::string::npos;
  }

  double MicrosEach(const testing::Process& host, int calls) const {
    const double before = SettledCpuSeconds(host);
    for (int i = 0; i < calls; ++i) {
      if (!Call(*kept_)) throw std::runtime_error("a review was not admitted");
    }
    return (SettledCpuSeconds(host) - before) * kMicro / calls;
  }

  // Each on a new connection.
  double UnansweredOf(int calls) const {
    std::latch start(calls);
    std::atomic<int> unanswered = 0;
    std::vector<std::jthread> threads(static_cast<size_t>(calls));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const auto web = net::NewWebClient();
        start.arrive_and_wait();
        if (!Call(*web)) ++unanswered;
      });
    }
    threads.clear();
    return unanswered;
  }

 private:
  const std::string review_;
  const Json target_;
  const net::TlsSettings tls_;
  const std::unique_ptr<net::WebClient> kept_ = net::NewWebClient();
};

Host StartPolicy(testing::ControlPlane& cluster, bool webhooks) {
  const testing::ReservedPort port;
  Json config = testing::ConfigWith(
      {{{"name", "policy"}, {"path", WEBHOOK_PLUGIN}, {"config", {{"webhooks", webhooks}}}}});
  if (webhooks)
    config.Set("webhooks", {{"address", port.address()}, {"url", "https://" + port.address()}});
  Host host = StartHost(config, cluster.kubeconfig());
  AwaitWorkers(*host);
  if (webhooks && !host->WaitForWebhooks()) throw std::runtime_error("no webhook was registered");
  return host;
}

}  // namespace

void MeasureWebhooks(const Plan& plan, Figures& figures) {
  testing::ControlPlane cluster({.audit = false});
  const std::string review = ReviewOfAPod(cluster.client());
  const int at_once = plan.Scaled(200);
  Samples validating, mutating, added, unanswered, added_at_peak;
  for (int round = 0; round < plan.Rounds(3); ++round) {
    const Host plain = StartPolicy(cluster, false);
    SettledCpuSeconds(*plain);
    const double without = RssMib(*plain);
    plain->Terminate();

    const Host host = StartPolicy(cluster, true);
    const Caller validator(cluster.client(), "ValidatingWebhookConfiguration", review);
    const Caller mutator(cluster.client(), "MutatingWebhookConfiguration", review);
    validating.push_back(validator.MicrosEach(*host, plan.Scaled(5000)));
    mutating.push_back(mutator.MicrosEach(*host, plan.Scaled(5000)));
    added.push_back(RssMib(*host) - without);
    unanswered.push_back(mutator.UnansweredOf(at_once));
    added_at_peak.push_back(PeakRssMib(*host) - without);
    host->Terminate();
  }
  figures.Limit("CPU to validate a 10 KB Pod, on a kept connection", "µs", validating, 300);
  figures.Limit("CPU to add a label to it", "µs", mutating, 300);
  figures.Limit("RSS that serving them adds", "MiB", added, 4);
  figures.Limit(fmt::format("Unanswered, of {} at once on new connections", at_once), "",
                unanswered, 1);
  figures.Note("Peak RSS that those add", "MiB", added_at_peak);
}

}  // namespace davit::bench

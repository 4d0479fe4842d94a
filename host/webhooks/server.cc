#include "host/webhooks/server.h"

#include <algorithm>

#include "davit/text.h"
#include "host/base/liveness.h"
#include "host/os/thread.h"
#include "host/webhooks/holds.h"

namespace davit::webhooks {
namespace {

using namespace std::chrono_literals;

// A step reads only caches, unless something has to be written.
constexpr base::Duration kStepPeriod = 250ms;
constexpr base::Duration kServeAfterStop = 5s;

net::ServerOptions OptionsFor(const ServingCertificate& certificate) {
  return {.thread_name = "webhook-io",
          .body_bytes = size_t{16} << 20U,
          .timeout = 5s,
          // Longer than the API server's 90 s, so that no request meets a closing connection.
          .idle_timeout = 120s,
          .connections = 512,
          .certificate = [&certificate] { return certificate.current(); }};
}

}  // namespace

Server::Server(Settings settings, const Cluster& cluster, const reload::Registry& registry,
               observe::MetricSet& metrics)
    : settings_(std::move(settings)),
      cluster_(cluster),
      registry_(registry),
      certificate_(settings_.ServerName(), cluster.clock),
      router_(registry, cluster.clock, std::bind_front(&Server::MayBeCalled, this)),
      source_(CertificateSource::For(settings_, cluster, metrics)),
      validating_(settings_, cluster, plugin::WebhookType::kValidating),
      mutating_(settings_, cluster, plugin::WebhookType::kMutating) {
  if (settings_.elected) leases_.emplace(settings_, cluster);
  auto listener = net::HttpServer::ListenAsync(
      settings_.address, std::bind_front(&Router::Handle, &router_), OptionsFor(certificate_));
  if (!listener) {
    throw base::StatusError(base::ErrorKind::kFailed,
                            "webhooks.address: " + listener.error().message);
  }
  listener_ = std::move(*listener);
  thread_ = os::StartThread("webhooks", [this](const std::stop_token& stop) {
    const base::MonitoredLoop loop("the registration of webhooks");
    do {
      Step(stop);
    } while (cluster_.clock.SleepFor(kStepPeriod, stop));
  });
}

Status Server::status() const {
  const base::MutexLock lock(mutex_);
  Status status = status_;
  status.address = listener_->address();
  status.origin = settings_.Origin();
  if (stopping_) status.not_serving = "the host is stopping";
  return status;
}

void Server::BeginStop() {
  stop_began_ = cluster_.clock.Now();
  stopping_ = true;
  router_.BeginStop();
}

void Server::FinishStop(base::TimePoint latest) {
  const base::Clock& clock = cluster_.clock;
  base::MutexLock lock(mutex_);
  const bool called = !sightings_.empty();
  lock.unlock();
  if (called) clock.SleepFor(std::min(stop_began_ + kServeAfterStop, latest) - clock.Now(), {});
  listener_->Drain(latest - clock.Now());
  thread_ = {};
  for (const auto& instance : registry_.instances()) instance->webhooks().SetHeld(false);
  if (leases_) leases_->Leave({.timeout = 500ms});
}

void Server::Step(const std::stop_token& stop) {
  const net::CallOptions options{.timeout = 3s, .cancel = stop};
  const auto skipped = registry_.skipped();
  FollowPlugins();
  const Registered registered = FindRegistered();
  AddSkipped(skipped, registered);
  const bool leading = registry_.leading() && !stopping_;

  const std::string certificate_problem = source_->Step(certificate_, leading, options);
  std::set<std::string> bundles;
  for (const auto& [path, bundle] : registered) bundles.insert(bundle);
  // While a watch is refused, the certificate must still be replaced before it expires.
  const auto is_listing = [](const ManagedObject* object) {
    return !object->synced() && object->problem().empty();
  };
  const bool informed = std::ranges::none_of(managed(), is_listing);
  if (informed) certificate_.Step(bundles);

  const auto replicas = informed || has_served_ ? ExchangeListings(options) : std::nullopt;
  if (replicas) {
    for (Webhook& webhook : webhooks_) {
      webhook.decision = Decide(webhook.path(), registered.contains(webhook.path()), *replicas);
      if (webhook.skipped && webhook.decision.action != Decision::Action::kRemove) {
        webhook.decision = {Decision::Action::kKeep, "its plugin is not loaded here"};
      }
    }
  }
  if (replicas && leading) {
    Register(*replicas, options);
  } else {
    std::ranges::for_each(managed(), &ManagedObject::StandBy);
  }
  ReleaseDrained(registry_, [this](const plugin::WebhookSpec& spec, const std::string& path) {
    return stopping_ || (!spec.is_conversion() && MayBeCalled(path));
  });
  Report(registered, certificate_problem, WhyNotServing(replicas.has_value(), bundles));
}

void Server::FollowPlugins() {
  std::vector<Webhook> webhooks = HoldWebhooks(registry_);
  if (stopping_) return;  // The plugins drain, but they are not removed.
  webhooks_ = std::move(webhooks);
  std::map<std::string, Conversion> removed = std::exchange(conversions_, {});
  for (const Webhook& webhook : webhooks_) {
    if (!webhook.spec.is_conversion()) continue;
    conversions_.insert(removed.extract(webhook.path()));
    conversions_.try_emplace(webhook.path(), settings_, cluster_, webhook);
  }
  for (const auto& [path, conversion] : removed) {
    if (!MayBeCalled(path)) continue;
    observe::Logger().Warn(
        "a CRD's conversion is left in place, since resetting it would corrupt objects; requests "
        "that need it fail until a plugin serves it again",
        {{"webhook", path}});
  }
}

// A plugin that one replica cannot load is still in the config, so its policy must stay in force.
void Server::AddSkipped(const std::map<std::string, reload::Skipped>& skipped,
                        const Registered& registered) {
  for (const auto& [name, plugin] : skipped) {
    if (std::ranges::count(webhooks_, name, &Webhook::plugin) != 0) continue;
    for (const auto& [path, bundle] : registered) {
      const auto spec = plugin::AdmissionWebhookAt(path, name);
      if (spec) webhooks_.push_back({.plugin = name, .spec = *spec, .skipped = true});
    }
  }
  std::ranges::stable_sort(webhooks_, {}, &Webhook::plugin);
}

Registered Server::FindRegistered() {
  Registered registered;
  validating_.AddRegistered(registered);
  mutating_.AddRegistered(registered);
  for (const auto& [path, conversion] : conversions_) conversion.AddRegistered(registered);

  const base::TimePoint now = cluster_.clock.Now();
  const base::MutexLock lock(mutex_);
  for (auto seen = sightings_.begin(); seen != sightings_.end();) {
    auto& [path, sighting] = *seen;
    if (registered.contains(path) && sighting.removed) sighting = {.added = now};
    if (!registered.contains(path) && !sighting.removed) sighting.removed = now;
    const bool gone = sighting.removed && now - *sighting.removed >= kPropagation;
    seen = gone ? sightings_.erase(seen) : std::next(seen);
  }
  for (const auto& [path, bundle] : registered) sightings_.try_emplace(path, Sighting{now});
  return registered;
}

std::optional<std::vector<Listing>> Server::ExchangeListings(const net::CallOptions& options) {
  Listing own{.replica = election::HostName(), .authorities = certificate_.Authorities()};
  for (const Webhook& webhook : webhooks_) {
    const std::string entry =
        webhook.spec.is_conversion() ? "" : AdmissionEntry(webhook, settings_);
    own.webhooks[webhook.path()] = {StableHash(entry), webhook.ready && certificate_.IsUsable()};
  }
  if (!leases_) return std::vector{own};
  leases_->Publish(own, options);
  auto replicas = leases_->Others();
  if (replicas) replicas->insert(replicas->begin(), std::move(own));
  return replicas;
}

void Server::Register(const std::vector<Listing>& replicas, net::CallOptions options) {
  options.may_send = [this] { return registry_.leading(); };
  if (leases_) leases_->DeleteExpired(options);
  const std::string ca_bundle = CaBundle(replicas);
  // Without a certificate, this would only take from the API server the authorities that it has.
  if (ca_bundle.empty() && !webhooks_.empty()) return;
  // Conversions come first, since an admission webhook may need one.
  for (const Webhook& webhook : webhooks_) {
    if (webhook.spec.is_conversion())
      conversions_.at(webhook.path()).Sync(webhook, ca_bundle, options);
  }
  mutating_.Sync(webhooks_, ca_bundle, options);
  validating_.Sync(webhooks_, ca_bundle, options);
}

// Once it has served, it stays in the Service: leaving would not help the requests.
std::string Server::WhyNotServing(bool listed, const std::set<std::string>& bundles) {
  if (has_served_) return "";
  if (!certificate_.IsUsable()) return "it has no certificate";
  if (!listed) return "it has not listed its webhooks on a Lease";
  if (!validating_.synced() || !mutating_.synced()) return "it has not read the configurations";
  if (!certificate_.IsTrustedBy(bundles))
    return "the API server does not trust its certificate yet";
  has_served_ = true;
  return "";
}

WebhookStatus Server::StatusOf(const Webhook& webhook, const Registered& registered) const {
  WebhookStatus status{webhook.plugin, webhook.path()};
  if (webhook.spec.is_conversion()) {
    status.message = conversions_.at(status.path).RefusalOf(webhook);
  } else {
    const bool mutates = webhook.spec.type == plugin::WebhookType::kMutating;
    status.message = (mutates ? mutating_ : validating_).RefusalOf(webhook);
  }
  if (status.message.empty()) status.message = webhook.decision.reason;
  const base::MutexLock lock(mutex_);
  status.registered = registered.contains(status.path) &&
                      cluster_.clock.Now() - sightings_.at(status.path).added >= kPropagation;
  if (!status.registered && status.message.empty())
    status.message = "no leader has registered it yet";
  return status;
}

void Server::Report(const Registered& registered, const std::string& certificate_problem,
                    std::string not_serving) {
  Status status{.not_serving = std::move(not_serving), .problems = {certificate_problem}};
  if (const auto current = certificate_.current()) {
    status.certificate_expiry = current->expiry();
    if (!certificate_.IsUsable()) status.problems.emplace_back("the certificate has expired");
  }
  if (leases_) status.problems.push_back(leases_->problem());
  for (const ManagedObject* object : managed()) status.problems.push_back(object->problem());
  std::erase(status.problems, "");
  for (const Webhook& webhook : webhooks_) status.webhooks.push_back(StatusOf(webhook, registered));

  base::MutexLock lock(mutex_);
  const Status earlier = std::exchange(status_, status);
  lock.unlock();
  for (const std::string& problem : status.problems) {
    if (std::ranges::count(earlier.problems, problem) != 0) continue;
    observe::Logger().Error("a problem with the webhooks", {{"error", problem}});
  }
}

std::vector<ManagedObject*> Server::managed() {
  std::vector<ManagedObject*> all = {&validating_, &mutating_};
  for (auto& [path, conversion] : conversions_) all.push_back(&conversion);
  return all;
}

bool Server::MayBeCalled(const std::string& path) const {
  const base::MutexLock lock(mutex_);
  return sightings_.contains(path);
}

}  // namespace davit::webhooks

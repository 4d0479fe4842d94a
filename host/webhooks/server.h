#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "host/webhooks/certificate_sources.h"
#include "host/webhooks/configuration.h"
#include "host/webhooks/replica_leases.h"
#include "host/webhooks/router.h"
#include "host/webhooks/status.h"

namespace davit::webhooks {

// Serves the plugins' webhooks over TLS, and has a thread that keeps the certificate, this
// replica's Lease and, on the leader, the configurations. Like the host, it must not be destroyed.
// Thread-safe.
class Server {
 public:
  // Throws base::StatusError if it cannot listen. The references must live as long as the process.
  Server(Settings settings, const Cluster& cluster, const reload::Registry& registry,
         observe::MetricSet& metrics);

  Status status() const;

  // Call it before the plugins drain. Their webhooks stay registered and are still served.
  void BeginStop();
  // Serves until the Service has had time to drop this replica, but not past `latest`. Then it lets
  // the plugins stop.
  void FinishStop(base::TimePoint latest);

 private:
  // On its thread.
  void Step(const std::stop_token& stop);
  void FollowPlugins();
  Registered FindRegistered();
  void AddSkipped(const std::map<std::string, reload::Skipped>& skipped,
                  const Registered& registered);
  // This one first. Nothing while the others are not known.
  std::optional<std::vector<Listing>> ExchangeListings(const net::CallOptions& options);
  void Register(const std::vector<Listing>& replicas, net::CallOptions options);
  std::string WhyNotServing(bool listed, const std::set<std::string>& bundles);
  WebhookStatus StatusOf(const Webhook& webhook, const Registered& registered) const;
  void Report(const Registered& registered, const std::string& certificate_problem,
              std::string not_serving);

  std::vector<ManagedObject*> managed();
  bool MayBeCalled(const std::string& path) const;

  const Settings settings_;
  const Cluster cluster_;
  const reload::Registry& registry_;
  ServingCertificate certificate_;
  Router router_;
  std::atomic<bool> stopping_ = false;
  base::TimePoint stop_began_;

  // For its thread only.
  const std::unique_ptr<CertificateSource> source_;
  std::optional<ReplicaLeases> leases_;
  Configuration validating_;
  Configuration mutating_;
  std::map<std::string, Conversion> conversions_;  // By path.
  std::vector<Webhook> webhooks_;
  bool has_served_ = false;

  struct Sighting {
    base::TimePoint added;
    std::optional<base::TimePoint> removed;
  };
  mutable base::Mutex mutex_;
  // By path: the webhooks that are registered, or were a moment ago.
  std::map<std::string, Sighting> sightings_ GUARDED_BY(mutex_);
  Status status_ GUARDED_BY(mutex_);

  std::unique_ptr<net::HttpServer> listener_;
  std::jthread thread_;
};

}  // namespace davit::webhooks

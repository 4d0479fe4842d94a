#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "host/net/server/http_server.h"
#include "host/reload/registry.h"

namespace davit::webhooks {

// Whether the instance's caches and handlers are up to date, and it is not being replaced.
bool IsSynced(const plugin::Instance& instance);

// Gives each request to the instance that serves its path, on one of that plugin's threads, and
// answers for it if it overruns. Thread-safe.
class Router {
 public:
  // `is_registered` takes a path. The references must live as long as the process.
  Router(const reload::Registry& registry, const base::Clock& clock,
         std::function<bool(const std::string&)> is_registered)
      : registry_(registry), clock_(clock), is_registered_(std::move(is_registered)) {}

  net::HttpServer::Deadline Handle(net::Request request, net::HttpServer::Respond respond);
  // From now on each reply closes its connection, so that the API server turns to other replicas.
  void BeginStop() { stopping_ = true; }

 private:
  struct Target {
    std::shared_ptr<plugin::Instance> instance;  // Null if none has the path.
    size_t webhook = 0;
  };
  class Exchange;

  Target Find(const std::string& path) const;
  void Run(Exchange& exchange) const;
  void Conclude(Exchange& exchange, const Target& target, plugin::Verdict verdict) const;
  net::Response AnswerUnknown(const std::string& path, const std::string& body) const;

  const reload::Registry& registry_;
  const base::Clock& clock_;
  const std::function<bool(const std::string&)> is_registered_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace davit::webhooks

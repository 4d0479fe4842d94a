#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/base/wakeup.h"
#include "host/plugin/client/api_operations.h"
#include "host/plugin/client/event_recorder.h"
#include "host/plugin/client/gate.h"
#include "host/plugin/controller/controller.h"
#include "host/plugin/controller/notification_queue.h"
#include "host/plugin/controller/watch_table.h"
#include "host/plugin/telemetry/own_metrics.h"

namespace davit::plugin {

// The caches, queues and clients of one instance of a plugin. It calls no plugin code.
struct InstanceContext {
  // What passes from an instance to its successor.
  struct RetainedState {
    std::shared_ptr<Telemetry> telemetry;
    std::shared_ptr<kube::Api> api;
    std::shared_ptr<net::WebClient> web;
    std::vector<std::shared_ptr<Controller>> controllers;  // Taken over by name.
    std::string host_namespace;
  };

  // `time` must outlive it.
  InstanceContext(Options plugin_options, Manifest plugin_manifest, const RetainedState& inherited,
                  const base::Clock& time);

  // Carries out one operation of abi.h. Thread-safe, and never throws.
  davit_status Invoke(CallContext& caller, std::uint32_t operation, std::string_view request,
                      std::string& reply);

  const Options options;
  const Manifest manifest;
  const base::Clock& clock;
  const RetainedState retained;  // Its controllers are in the manifest's order.
  Telemetry& telemetry;
  base::Wakeup wakeup;  // Signalled by a notification, and when a watch's status changes.
  NotificationQueue notifications;
  WatchTable watches;
  OwnMetrics own_metrics;
  const std::shared_ptr<kube::Api> own_api;  // `retained.api`, in the plugin's name.
  Gate gate;
  ApiOperations api;
  EventRecorder events;
};

}  // namespace davit::plugin

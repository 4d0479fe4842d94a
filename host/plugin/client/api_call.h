#pragma once

#include <string>

#include "host/net/http.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/manifest/permissions.h"

namespace davit::plugin {

enum class Verb { kGet, kList, kCreate, kUpdate, kPatch, kApply, kDelete, kDeleteCollection };

// A plugin's call to the API server, as an HTTP request and the permission that it needs.
struct ApiCall {
  struct Defaults {
    std::string field_manager;
    bool dry_run = false;  // A call cannot turn it off.
    bool refuse_unknown_members = false;
  };

  // Throws base::StatusError if `payload` is malformed.
  static ApiCall Read(Verb verb, const Payload& payload, const Defaults& defaults);

  kube::GroupVersionResource resource;
  ResourceAttributes access;
  net::Request request;
  json::JsonView body;  // The object or patch, as the plugin gave it. It borrows the payload.
  bool writes = false;
  bool dry_run = false;
};

}  // namespace davit::plugin

// What the Client's calls take and give.
//
// Every member has an initializer, so that -Wextra lets a caller name only some.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "davit/json.h"
#include "davit/times.h"

namespace davit {

struct ListOptions {
  std::string ns{};              // "" for all.
  std::string label_selector{};  // On a cache, its labels must be among the watch's fields.
};

struct LiveListOptions {
  std::string ns{};
  std::string label_selector{};
  std::string field_selector{};
  int64_t page_size = 500;
};

// For any call to the API server; see Client::With.
struct ApiOptions {
  bool dry_run = false;  // The server checks a write and answers it, but stores nothing.
  bool strict = false;   // The server refuses unknown fields, which it would otherwise drop.
  Json query{};          // Query parameters: {{"container", "app"}, {"tailLines", 10}}.
};

// A namespace whose objects a watch cannot give just now.
struct UnsyncedNamespace {
  std::string ns{};       // "" in a watch of all namespaces.
  std::string problem{};  // "" while its first list runs.
};

enum class PatchType { kMerge, kJson, kStrategic };

struct PatchOptions {
  PatchType type = PatchType::kMerge;
  std::string subresource{};
};

struct ApplyOptions {
  bool force = true;  // Takes over fields that another manager owns, as controllers should.
  std::string subresource{};
};

struct DeleteOptions {
  // Preconditions: if one does not hold, the delete throws Conflict.
  std::string uid{};
  std::string resource_version{};
  std::string propagation_policy{};  // "Background", "Foreground" or "Orphan".
  std::optional<int64_t> grace_period_seconds{};
};

struct Counts {
  int64_t total = 0;                          // Objects in the cache.
  std::map<std::string, int64_t> by_value{};  // Only values that some object has.
};

struct HttpRequest {
  std::string method = "GET";
  std::string url{};
  std::map<std::string, std::string> headers{};
  std::string body{};
  Duration timeout = std::chrono::seconds(30);
  // All in PEM. `ca` is trusted in place of the system's roots.
  std::string ca{};
  std::string client_certificate{};
  std::string client_key{};
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers{};  // Names are in lower case.
  std::string body{};
};

// Names a declared controller in Client::Enqueue.
struct Controller {
  size_t position = 0;
};

}  // namespace davit

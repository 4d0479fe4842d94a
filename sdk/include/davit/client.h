#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/abi.h"
#include "davit/error.h"
#include "davit/internal/added_watches.h"
#include "davit/internal/host_link.h"
#include "davit/internal/object_text.h"
#include "davit/json.h"
#include "davit/object.h"
#include "davit/options.h"
#include "davit/resource.h"
#include "davit/times.h"
#include "davit/watch.h"

namespace davit {

namespace internal {

// The data that all clients of one instance share.
struct InstanceFacts {
  davit_handle handle = 0;
  bool dry_run = false;
  std::vector<std::unique_ptr<WatchSpec>> watches;
  std::unique_ptr<AddedWatches> added = std::make_unique<AddedWatches>();
};

}  // namespace internal

// Everything that a plugin asks of the host. A failure throws the Error of its status.
//
// Threading: a hook's client is for that hook's thread, until the hook returns. ForAnyThread gives
//            one without those limits.
class Client {
 public:
  Client(internal::HostLink link, const internal::InstanceFacts& facts)
      : link_(link), facts_(&facts) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  Client(Client&&) = default;
  Client& operator=(Client&&) = default;
  ~Client() = default;

  // Valid until the plugin is destroyed. Its writes, like any, need the host to lead.
  [[nodiscard]] Client ForAnyThread() const;

  // A client like this one, whose calls to the API server have these options:
  //   client.With({.dry_run = true}).Create(kPods, pod);
  [[nodiscard]] Client With(const ApiOptions& options) const;

  // The host enforces a dry run; this is for wording a log line.
  [[nodiscard]] bool dry_run() const { return facts_->dry_run || options_.dry_run; }
  // True after a time-out, lost leadership or a stop. Long loops should ask.
  [[nodiscard]] bool IsCancelled() const {
    return link_.Send(DAVIT_OP_CHECK_CANCELLED, {}) != DAVIT_OK;
  }

  // ---- The host's clock, which a test can advance.

  [[nodiscard]] Time Now() const;
  // Throws Cancelled as soon as the work should end.
  void Sleep(Duration duration) const;

  // ---- The cache. Outside handlers, it never shows a state older than the plugin's own write.

  [[nodiscard]] std::optional<Object> Get(const Watch& watch, const Key& key) const;
  // Both are ordered by key.
  [[nodiscard]] std::vector<Object> List(const Watch& watch, const ListOptions& options = {}) const;
  [[nodiscard]] std::vector<Object> Lookup(const Watch& watch, std::string_view index,
                                           std::string_view value,
                                           const ListOptions& options = {}) const;
  // Reads no object, so its cost is that of the index's distinct values.
  [[nodiscard]] Counts Count(const Watch& watch, std::string_view index) const;
  // Empty if the whole watch can be read.
  [[nodiscard]] std::vector<UnsyncedNamespace> Unsynced(const Watch& watch) const;

  // ---- Watches at run time. They need a Setup::Allow of list and watch, and work on standbys too.

  // Starts a watch from NewWatch, or replaces the one of that name. Reads throw NotSynced until it
  // has synced, and its triggers then queue every object. A new instance must add it again.
  Watch AddWatch(const std::string& name, const WatchBuilder& watch) const;
  // False if there was none. Reads of a removed or replaced Watch throw Undeclared.
  bool RemoveWatch(const std::string& name) const;
  [[nodiscard]] std::optional<Watch> FindWatch(const std::string& name) const;

  // ---- Discovery, which needs no permission. Nothing if the server does not serve it.

  // For a reference such as a scaleTargetRef: DiscoverKind("apps/v1", "Deployment").
  [[nodiscard]] std::optional<Resource> DiscoverKind(std::string_view api_version,
                                                     std::string_view kind) const;
  // Completes a resource that has its plural or its kind. Without a version, the server chooses.
  [[nodiscard]] std::optional<Resource> Discover(const Resource& partial) const;

  // ---- The API server. Each call needs a Setup::Allow that covers it, and gives whole objects.

  // Nothing if the object, or its resource, does not exist.
  [[nodiscard]] std::optional<Object> GetLive(const Resource& resource, const Key& key,
                                              std::string_view subresource = "") const;
  // Follows the pages to the end.
  [[nodiscard]] std::vector<Object> ListLive(const Resource& resource,
                                             const LiveListOptions& options = {}) const;
  // The same, but it holds only one page at a time.
  void ForEachLive(const Resource& resource, const LiveListOptions& options,
                   const std::function<void(const Object&)>& visit) const;

  // These take namespace and name from `object`, and fill in a missing apiVersion and kind.
  Object Create(const Resource& resource, Json object, std::string_view subresource = "") const;
  Object Update(const Resource& resource, Json object, std::string_view subresource = "") const;
  // Server-side apply: `object` has just the fields that the plugin has an opinion on.
  Object Apply(const Resource& resource, Json object, const ApplyOptions& options = {}) const;

  // A merge patch replaces arrays whole, so patching an array whose items are only partly declared
  // throws Undeclared. The first form checks the fields of `object`, the second the resource's
  // watches.
  Object Patch(const Object& object, Json patch, const PatchOptions& options = {}) const;
  Object Patch(const Resource& resource, const Key& key, Json patch,
               const PatchOptions& options = {}) const;
  // A merge patch that throws Conflict if `object` has changed on the server since it was read.
  Object PatchIfUnchanged(const Object& object, Json patch,
                          std::string_view subresource = "") const;

  // False if it was gone already. The first form never deletes an object with another uid.
  bool Delete(const Object& object, DeleteOptions options = {}) const;
  bool Delete(const Resource& resource, const Key& key, const DeleteOptions& options = {}) const;
  // Deletes what ListLive would give. It needs the verb deletecollection, and takes no
  // precondition.
  void DeleteCollection(const Resource& resource, const LiveListOptions& which,
                        const DeleteOptions& options = {}) const;

  // ---- The rest.

  void Enqueue(Controller controller, const Key& key, Duration after = {}) const;

  // Sent later, at best effort; repeats are counted. They need Setup::AllowEvents.
  void RecordEvent(const Object& object, std::string_view reason, std::string_view message) const {
    Record(object, "Normal", reason, message);
  }
  void RecordWarning(const Object& object, std::string_view reason,
                     std::string_view message) const {
    Record(object, "Warning", reason, message);
  }

  // The host adds plugin, controller and key to `fields`.
  void LogDebug(std::string_view text, const Json& fields = {}) const {
    Log("debug", text, fields);
  }
  void LogInfo(std::string_view text, const Json& fields = {}) const { Log("info", text, fields); }
  void LogWarn(std::string_view text, const Json& fields = {}) const { Log("warn", text, fields); }
  void LogError(std::string_view text, const Json& fields = {}) const {
    Log("error", text, fields);
  }

  // Needs Setup::AllowHttp. Every HTTP status is a response. Any method but GET and HEAD is a
  // write, which in a dry run throws DryRun.
  HttpResponse Http(const HttpRequest& request) const;

  // Any operation of abi.h, as JSON.
  Json Invoke(uint32_t operation, const Json& request) const {
    return link_.Call(operation, request);
  }

 private:
  void Log(const char* level, std::string_view message, const Json& fields) const;
  void Record(const Object& object, const char* type, std::string_view reason,
              std::string_view message) const;
  std::vector<Object> ReadCache(uint32_t operation, const Watch& watch, Json request,
                                const ListOptions& options) const;
  Object Write(uint32_t operation, const Resource& resource, internal::ObjectText request) const;
  Object SendPatch(const Resource& resource, const Key& key, const Json& patch,
                   const PatchOptions& options) const;
  // The text of a call to the API server, with this client's options.
  std::string_view Close(internal::ObjectText& request) const;

  internal::HostLink link_;
  const internal::InstanceFacts* facts_;
  ApiOptions options_;
};

}  // namespace davit

#include "davit/internal/client_calls.h"  // IWYU pragma: export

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
  [[nodiscard]] bool IsCancelled() const;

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

  // ---- The same with generated types. An object that does not fit its type throws Invalid, except
  // that a list logs it and leaves it out, so that it fails no other key.

  template <GeneratedKind T>
  [[nodiscard]] std::optional<T> Get(const TypedWatch<T>& watch, const Key& key) const {
    return Typed<T>(Get(static_cast<const Watch&>(watch), key));
  }
  template <GeneratedKind T>
  [[nodiscard]] std::vector<T> List(const TypedWatch<T>& watch,
                                    const ListOptions& options = {}) const {
    return Typed<T>(List(static_cast<const Watch&>(watch), options));
  }
  template <GeneratedKind T>
  [[nodiscard]] std::vector<T> Lookup(const TypedWatch<T>& watch, std::string_view index,
                                      std::string_view value,
                                      const ListOptions& options = {}) const {
    return Typed<T>(Lookup(static_cast<const Watch&>(watch), index, value, options));
  }
  template <GeneratedKind T>
  [[nodiscard]] std::optional<T> GetLive(const Key& key) const {
    return Typed<T>(GetLive(T::kResource, key));
  }
  template <GeneratedKind T>
  [[nodiscard]] std::vector<T> ListLive(const LiveListOptions& options = {}) const {
    return Typed<T>(ListLive(T::kResource, options));
  }

  // These send only the fields that are present.
  template <GeneratedKind T>
  T Create(const T& object) const {
    return Create(T::kResource, object).template Decode<T>();
  }
  template <GeneratedKind T>
  T Update(const T& object, std::string_view subresource = "") const {
    return Update(T::kResource, object, subresource).template Decode<T>();
  }
  template <GeneratedKind T>
  T Apply(const T& object, const ApplyOptions& options = {}) const {
    return Apply(T::kResource, object, options).template Decode<T>();
  }

  // Lets change(T&) edit a copy of `object`, and sends the difference as PatchIfUnchanged does, if
  // there is one. Gives the object as it is afterwards. It needs "patch".
  template <GeneratedKind T, typename Change>
  T Modify(const T& object, Change change, std::string_view subresource = "") const {
    T changed = object;
    change(changed);
    if (changed == object) return changed;
    return PatchDifference(internal::KindInfo::Of<T>(), object, changed, subresource)
        .template Decode<T>();
  }
  // The same for change(status&), through the subresource "status".
  template <GeneratedKind T, typename Change>
  T ModifyStatus(const T& object, Change change) const {
    return Modify(object, [&](T& changed) { change(changed.status.Edit()); }, "status");
  }

  // ---- The rest.

  void Enqueue(Controller controller, const Key& key, Duration after = {}) const;

  // Sent later, at best effort; repeats are counted. They need Setup::AllowEvents.
  void RecordEvent(const Object& object, std::string_view reason, std::string_view message) const;
  void RecordWarning(const Object& object, std::string_view reason, std::string_view message) const;

  // The host adds plugin, controller and key to `fields`.
  void LogDebug(std::string_view text, const Json& fields = {}) const;
  void LogInfo(std::string_view text, const Json& fields = {}) const;
  void LogWarn(std::string_view text, const Json& fields = {}) const;
  void LogError(std::string_view text, const Json& fields = {}) const;

  // Needs Setup::AllowHttp. Every HTTP status is a response. Any method but GET and HEAD is a
  // write, which in a dry run throws DryRun.
  HttpResponse Http(const HttpRequest& request) const;

  // Any operation of abi.h, as JSON.
  Json Invoke(uint32_t operation, const Json& request) const;

 private:
  template <typename T>
  static std::optional<T> Typed(const std::optional<Object>& object) {
    if (!object) return std::nullopt;
    return object->Decode<T>();
  }
  template <typename T>
  [[nodiscard]] std::vector<T> Typed(std::vector<Object> objects) const {
    std::vector<T> typed;
    typed.reserve(objects.size());
    for (Object& object : objects) {
      try {
        // Moved, so that each parsed tree is freed at once.
        typed.push_back(Object(std::move(object)).Decode<T>());
      } catch (const Invalid& error) {
        WarnOfSkipped(error);
      }
    }
    return typed;
  }
  void WarnOfSkipped(const Error& error) const;
  [[nodiscard]] Object PatchDifference(const internal::KindInfo& kind, const Object& before,
                                       const Json& after, std::string_view subresource) const;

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

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/client.h"
#include "davit/internal/impl/client_calls.h"
#endif

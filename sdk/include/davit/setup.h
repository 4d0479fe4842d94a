#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/controller.h"
#include "davit/json.h"
#include "davit/metrics.h"
#include "davit/resource.h"
#include "davit/watch.h"
#include "davit/webhook.h"

namespace davit {

namespace internal {
class Instance;
}

// Narrows a permission.
struct Limits {
  std::string ns{};  // "" for all.
  std::vector<std::string> names{};
  std::string subresource{};
};

enum class RunOn { kLeader, kEveryReplica };

// Takes a plugin's declarations, in its constructor. They become its manifest, so they must follow
// from the settings alone: not from the environment, files or the cluster.
class Setup {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit Setup(std::string name);

  // The instance's name in the host's config.
  [[nodiscard]] const std::string& name() const { return name_; }

  // Implies the permission to list and watch.
  WatchBuilder AddWatch(const Resource& resource);
  // A watch of a generated kind, which caches only the type's fields. Keep it as a TypedWatch<T>.
  template <GeneratedKind T>
  WatchBuilder AddWatch() {
    WatchBuilder watch = AddWatch(T::kResource);
    watch.spec().DeclareFieldsOf(internal::KindInfo::Of<T>());
    return watch;
  }

  // `name` names its queue in metrics. reconcile(Client&, const Request&) gives a Result, or
  // nothing for done. It runs on several threads, but never twice at a time for one key.
  template <typename Reconcile>
  ControllerBuilder AddController(const std::string& name, Reconcile reconcile) {
    auto& spec = *controllers_.emplace_back(std::make_unique<internal::ControllerSpec>());
    spec.manifest.Edit("name") = name;
    spec.reconcile = [reconcile](Client& client, const Request& request) -> Result {
      if constexpr (std::is_void_v<decltype(reconcile(client, request))>) {
        reconcile(client, request);
        return Done();
      } else {
        return reconcile(client, request);
      }
    };
    return {controllers_.size() - 1, spec};
  }
  // The same with a method: AddController("widgets", this, &Widgets::Reconcile).
  template <typename Class, typename Method>
  ControllerBuilder AddController(const std::string& name, Class* self, Method method) {
    return AddController(name, [self, method](Client& client, const Request& request) {
      return (self->*method)(client, request);
    });
  }

  // `task` gets a thread of its own, and must return once it is cancelled: wait with Client::Sleep.
  // If it throws, it is run again with backoff. A task for the leader starts with each term of
  // leadership. One for every replica starts once the caches are synced, and may not write.
  void AddTask(const std::string& name, std::function<void(Client&)> task,
               RunOn run_on = RunOn::kLeader);
  // The same with a method: AddTask("poll", this, &Widgets::Poll).
  template <typename Class, typename Method>
  void AddTask(const std::string& name, Class* self, Method method, RunOn run_on = RunOn::kLeader) {
    AddTask(name, [self, method](Client& client) { (self->*method)(client); }, run_on);
  }

  // `check` runs on every replica, once in each period. While it throws an Error, the plugin counts
  // as not ready in /readyz, but keeps working.
  void SetReadinessCheck(std::function<void(Client&)> check,
                         Duration period = std::chrono::seconds(5));

  // Webhooks run on every replica, on several threads at once. They may read, but not write. The
  // host serves and registers them. An exception is a failure of the webhook, not a denial.

  // validate(Client&, Admission<T>&) may deny the request, or warn. `name` is a DNS label.
  template <GeneratedKind T, typename Function>
  WebhookBuilder AddValidatingWebhook(const std::string& name, Function validate) {
    return AddAdmission<T>(/*mutates=*/false, name, T::kResource, std::move(validate));
  }
  // mutate(Client&, Admission<T>&) may also edit the object. Fields that `T` lacks are kept.
  template <GeneratedKind T, typename Function>
  WebhookBuilder AddMutatingWebhook(const std::string& name, Function mutate) {
    return AddAdmission<T>(/*mutates=*/true, name, T::kResource, std::move(mutate));
  }
  // The same with Admission<Json>, for any resource. Its group, version and plural may be "*".
  template <typename Function>
  WebhookBuilder AddValidatingWebhook(const std::string& name, const Resource& resource,
                                      Function validate) {
    return AddAdmission<Json>(/*mutates=*/false, name, resource, std::move(validate));
  }
  template <typename Function>
  WebhookBuilder AddMutatingWebhook(const std::string& name, const Resource& resource,
                                    Function mutate) {
    return AddAdmission<Json>(/*mutates=*/true, name, resource, std::move(mutate));
  }

  // convert(Client&, const From&, To&) fills in an object that has only its metadata so far. Add
  // both directions. With more than two versions, it is enough to convert each to and from one.
  template <GeneratedKind From, GeneratedKind To, typename Function>
  void AddConversion(Function convert) {
    static_assert(
        !requires { From::kFields; } && !requires { To::kFields; },
        "a conversion needs types with all fields, or it would lose the others");
    const auto typed = [convert](Client& client, Json& object, const std::string& /*version*/) {
      To to = FromJson<To>({{"metadata", object["metadata"]}});
      convert(client, FromJson<From>(object), to);
      object = to;
    };
    ConversionsOf(From::kResource)
        .push_back({From::kResource.version, To::kResource.version, typed});
  }
  // Between any two versions: `convert` edits the object, whose apiVersion is still the old one.
  void AddConversion(
      const Resource& resource,
      std::function<void(Client&, Json& object, const std::string& version)> convert);

  // A CustomResourceDefinition for `davit crds` and the test kit: an object, or a string with one
  // or more in YAML. The host does not install it.
  void AddCrd(Json definition);

  // Declarations that need ABI level 2 claim it themselves. Call this if only calls need it, so
  // that an older host refuses the plugin before it runs.
  void RequireAbiLevel2() { lists_.Edit("abiLevel") = 2; }

  // Lets an operator divide the keys among replicas, with `shards`. Call it only if reconciles of
  // different keys may run on different replicas at once, and every replica queues every key by
  // itself. OnLeading and the leader's tasks then run only on the holder of shard 0.
  void AllowShards() { lists_.Edit("shardable") = true; }

  // Verbs are get, list, watch, create, update, patch, apply, delete and deletecollection, and
  // those that only the server checks: bind, escalate, use, approve, sign and impersonate. A
  // declared watch and its cached reads need none.
  void Allow(const Resource& resource, Words verbs, const Limits& limits = {});
  template <GeneratedKind T>
  void Allow(Words verbs, const Limits& limits = {}) {
    Allow(T::kResource, verbs, limits);
  }
  // "" for objects in any namespace, and "default" for cluster-scoped ones.
  void AllowEvents(const std::string& ns = "") { lists_.Edit("events").Append(ns); }
  void AllowHttp() { lists_.Edit("http") = true; }

  // Logged when the host reads the manifest, so also by `davit check`. Use it to say what Start
  // will need of the environment and of files.
  void LogInfo(std::string message);

  Counter AddCounter(std::string_view name, std::string_view help, Words labels = {});
  Gauge AddGauge(std::string_view name, std::string_view help, Words labels = {});
  Histogram AddHistogram(std::string_view name, std::string_view help,
                         const std::vector<double>& buckets, Words labels = {});

 private:
  friend class internal::Instance;

  // Declaring the same metric again gives the first one.
  size_t AddMetric(const char* type, std::string_view name, std::string_view help, Words labels,
                   Json buckets = {});

  template <typename T, typename Function>
  WebhookBuilder AddAdmission(bool mutates, const std::string& name, const Resource& resource,
                              Function function) {
    const internal::KindInfo* kind = nullptr;
    if constexpr (Generated<T>) kind = &internal::KindInfo::Of<T>();
    internal::WebhookSpec& spec = AddAdmissionSpec(mutates, name, resource, kind);
    spec.admit = [function, mutates](Client& client, Json request) {
      return internal::Admit<T>(function, mutates, client, std::move(request));
    };
    return WebhookBuilder(spec.manifest);
  }
  internal::WebhookSpec& AddAdmissionSpec(bool mutates, const std::string& name,
                                          const Resource& resource, const internal::KindInfo* kind);
  std::vector<internal::Conversion>& ConversionsOf(const Resource& resource);

  std::string name_;
  std::vector<std::string> notes_;
  internal::InstanceFacts facts_;
  std::vector<std::unique_ptr<internal::ControllerSpec>> controllers_;
  std::vector<std::function<void(Client&)>> tasks_;
  std::function<void(Client&)> readiness_check_;
  std::vector<std::unique_ptr<internal::WebhookSpec>> webhooks_;
  Json lists_ = Json::Object();  // The manifest's other members.
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/setup.h"
#endif

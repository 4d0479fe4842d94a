// Admission and conversion webhooks. Setup declares them.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "davit/client.h"
#include "davit/internal/kind.h"
#include "davit/json.h"
#include "davit/resource.h"
#include "davit/types.h"

namespace davit {

// Who made a request.
struct UserInfo {
  std::string name{};
  std::vector<std::string> groups{};
  std::string uid{};
  Json extra{};
};

// The part of an Admission that is the same for every type of object.
class AdmissionRequest {
 public:
  // `request` is the API server's.
  explicit AdmissionRequest(const Json& request);

  // Refuses the request. The user sees every denial, so report all that is wrong.
  void Deny(std::string_view message);
  // The same for one field, such as "spec.schedule".
  void Deny(std::string_view field, std::string_view message);
  // kubectl prints it, whether or not the request is admitted.
  void Warn(std::string_view message);

  // The hook's answer so far.
  [[nodiscard]] const Json& answer() const { return answer_; }

  std::string operation;  // CREATE, UPDATE, DELETE or CONNECT. A patch is an UPDATE.
  Resource resource;      // Its kind is that of the object.
  std::string subresource;
  Key key;  // With generateName, a mutating webhook sees no name.
  UserInfo user;
  bool dry_run = false;  // The user's request is a dry run.

 private:
  Json answer_;
};

// One request to a validating or mutating webhook. It is admitted unless Deny is called. `T` is a
// generated kind, or Json.
template <typename T = Json>
struct Admission : AdmissionRequest {
  using AdmissionRequest::AdmissionRequest;

  T object{};                     // A mutating webhook edits it. It is empty in a DELETE.
  std::optional<T> old_object{};  // In an UPDATE or a DELETE.
};

namespace internal {

// From one version to another. With both empty, between any two.
struct Conversion {
  std::string from;
  std::string to;
  std::function<void(Client&, Json& object, const std::string& version)> convert;
};

struct WebhookSpec {
  Json manifest;
  // Takes the API server's request, and gives the hook's answer.
  std::function<Json(Client&, Json)> admit;
  std::vector<Conversion> conversions;

  // Takes the hook's request.
  Json Answer(Client& client, Json request) const;

 private:
  [[nodiscard]] const Conversion* Find(const std::string& from, const std::string& to) const;
  void Convert(Client& client, Json& object, const std::string& to) const;
};

// A Json is moved, because a copy of a large object costs as much as parsing it.
template <typename T>
T TakeObject(Json& object) {
  if constexpr (std::is_same_v<T, Json>) {
    return std::move(object);
  } else {
    return FromJson<T>(object);
  }
}

template <typename T, typename Function>
Json Admit(const Function& function, bool mutates, Client& client, Json request) {
  Admission<T> admission(request);
  const bool has_object = request["object"].IsObject();
  try {
    if (has_object) admission.object = TakeObject<T>(request.Edit("object"));
  } catch (const Invalid& error) {
    // The server checks a custom resource against its schema only after the mutating webhooks.
    admission.Deny(error.what());
    return admission.answer();
  }
  if (request["oldObject"].IsObject()) {
    admission.old_object = TakeObject<T>(request.Edit("oldObject"));
  }
  // A type may spell a value otherwise than the request did, and that is no edit.
  Json base;
  if constexpr (Generated<T>) {
    if (mutates) base = ToJson(admission.object);
  }
  function(client, admission);
  Json answer = admission.answer();
  if (!mutates) return answer;
  Json edited = std::move(admission.object);
  if (edited == base) return answer;
  answer.Edit("object") = std::move(edited);
  answer.Edit("base") = std::move(base);
  return answer;
}

}  // namespace internal

// Says which requests an admission webhook gets, in the plugin's constructor only. By default those
// are all creates and updates of its resource, outside kube-system and the host's namespace.
class WebhookBuilder {
 public:
  explicit WebhookBuilder(Json& manifest) : manifest_(&manifest) {}

  // Of CREATE, UPDATE, DELETE and CONNECT.
  WebhookBuilder Operations(std::initializer_list<std::string_view> operations) const;
  // In place of the resource itself.
  WebhookBuilder Subresource(std::string_view name) const;
  // Label selectors, such as "team,tier in (web,db)".
  WebhookBuilder NamespaceSelector(std::string_view selector) const;
  WebhookBuilder ObjectSelector(std::string_view selector) const;
  // The API server calls the webhook only if each expression, in CEL, is true.
  WebhookBuilder MatchCondition(std::string_view name, std::string_view expression) const;
  // Also kube-system and the host's namespace, but for what the host needs to start and lead.
  WebhookBuilder IncludeSystemNamespaces() const;

  // The failure policy Ignore: a request is admitted if the webhook throws or does not answer.
  WebhookBuilder IgnoreFailures() const;
  // From 1 s to 30 s. The default is 10 s.
  WebhookBuilder Timeout(std::chrono::seconds timeout) const;
  // Calls a mutating webhook again if a later one changes the object.
  WebhookBuilder ReinvokeIfNeeded() const;

 private:
  WebhookBuilder Set(const char* member, Json value) const;

  Json* manifest_;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/webhook.h"
#endif

// Runs a plugin's file through the real ABI and the host's own caches and checks, with no server.
//
//   PluginRig rig({.path = PLUGIN_FILE, .config = {{"label", "a"}}});
//   rig.Put(kNodes, NewObject(kNodes, "node-1"));
//   EXPECT_TRUE(rig.Reconcile("node-1").done());
//   EXPECT_EQ(rig.TakeWrites().at(0).verb, "patch");
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "davit/abi.h"
#include "davit/json.h"
#include "davit/options.h"
#include "davit/resource.h"
#include "davit/times.h"

namespace davit::testing {

struct RigOptions {
  std::string path{};  // Of the .so file.
  Json config{};       // The plugin's settings.
  std::string name{};  // The instance's. Empty: the file's, less ".so".
  bool dry_run = false;
  // Where the plugin's clock starts, and stands until Advance. Without it, the clock also runs.
  std::optional<Time> now{};
};

// How one reconcile ended.
struct Outcome {
  std::string controller;
  std::string key;
  davit_status status = DAVIT_OK;
  std::string message;  // Of a failure.
  std::optional<std::chrono::milliseconds> requeue_after;

  bool done() const { return status == DAVIT_OK && !requeue_after; }
};

// A write that got past the host's checks, whether or not it then succeeded.
struct Write {
  std::string verb;      // create, update, patch, apply, delete or deletecollection.
  std::string resource;  // The plural name.
  std::string subresource;
  Key key;
  Json body;
  int code = 0;  // The HTTP status of the answer.
  bool dry_run = false;
};

struct RecordedEvent {
  Json object;  // apiVersion, kind, namespace, name and uid.
  std::string type;
  std::string reason;
  std::string message;
};

struct LogLine {
  std::string level;
  std::string message;
  Json fields;
};

// Calls to the API server that are to fail. An empty member matches any call.
struct Fault {
  std::string verb{};  // get, list, or a Write's verb.
  std::string resource{};
  std::string name{};
  int code = 500;  // 404 gives NotFound, 409 Conflict, 403 Forbidden, 422 Invalid, 5xx Unavailable.
  int times = 1;
};

// A request for the plugin's admission webhooks.
struct AdmissionCall {
  Json object{};      // Null for a DELETE.
  Json old_object{};  // Null for a CREATE.
  std::string user = "test";
  std::vector<std::string> groups{};
  bool dry_run = false;
  std::string subresource{};
  std::string operation{};  // Empty: CREATE, UPDATE or DELETE, by which objects are given.
};

// What the API server would make of their answers.
struct AdmissionResult {
  bool allowed = true;
  int code = 200;  // 403 or, with a field, 422 for a denial; 500 for a failure.
  std::string message;
  std::vector<StatusCause> causes;
  std::vector<std::string> warnings;
  Json object;  // As the mutating webhooks left it.
};

// Contract:  the plugin starts and leads at the first Start, Reconcile or Settle, so objects that
//            are Put before that are its initial state. Objects live in a fake API server, which
//            implements resource versions, uids, generations, selectors, finalizers and the status
//            subresource. With a CRD, it also prunes, defaults, and checks required fields, types
//            and enums. It validates nothing else, applies with no schema, and treats a strategic
//            patch as a merge patch: test those with ClusterTest. A bad file, bad settings or a
//            failed hook other than a reconcile or a task throws davit::Error.
//            Tasks run in turn with the test, each until it returns or calls Client::Sleep.
// Threading: for the test's thread only. The plugin's own threads may use their clients.
class PluginRig {
 public:
  explicit PluginRig(const RigOptions& options);
  PluginRig(const PluginRig&) = delete;
  PluginRig& operator=(const PluginRig&) = delete;
  ~PluginRig();

  // As the plugin gives it for these settings.
  const Json& manifest() const;

  // ---- The cluster, as others change it. Caches and handlers follow before the next reconcile.

  // Each CustomResourceDefinition in the text. Those that the plugin carries are installed already.
  void InstallCrds(const std::string& yaml);
  // Creates the object or replaces its content, and gives what is stored. A uid or resourceVersion
  // in `object` must be that of the one that it replaces.
  Json Put(const Resource& resource, Json object);
  Json Merge(const Resource& resource, const Key& key, const Json& patch);
  // An object with finalizers only becomes terminating.
  void Delete(const Resource& resource, const Key& key);
  // Null if there is none.
  Json Get(const Resource& resource, const Key& key) const;
  std::vector<Json> List(const Resource& resource) const;

  // While they are held, the caches fall behind, as they do behind a slow watch.
  void HoldWatches(bool held);
  // While they are denied, the watches of `resource` in `ns`, or with "" all of them, are not
  // synced.
  void DenyWatches(const Resource& resource, const std::string& ns, bool denied = true);
  void Inject(const Fault& fault);
  // Answers outbound HTTP. Without it, or if it throws, the plugin gets Unavailable.
  void ServeHttp(std::function<HttpResponse(const HttpRequest&)> server);

  // ---- The plugin.

  void Start();
  // One reconcile, queued or not. An empty `controller` is the first.
  Outcome Reconcile(const Key& key, const std::string& controller = {});
  // Runs what is queued, and what that queues, oldest first. Retries and delayed keys are not run:
  // they wait for Retry. So does a key that the host slows because it keeps waking itself.
  std::vector<Outcome> Settle();
  // Makes failed keys, delayed keys and sleeping tasks due, and calls Settle. Client::Now stays.
  std::vector<Outcome> Retry();
  // Moves the plugin's clock, and runs each key and task at the time when it is due.
  std::vector<Outcome> Advance(davit::Duration duration);
  // What Client::Now gives.
  Time Now() const;
  // The last result of the plugin's readiness check. Empty if that passed, or there is none.
  std::string WhyNotReady();
  // Makes the plugin a standby, or the leader again.
  void SetLeading(bool leading);

  // ---- Its webhooks. Put and the plugin's own writes do not call them.

  // Calls the mutating webhooks that match, and then the validating ones, until one refuses. It
  // stores nothing. Of what decides a match, it ignores the namespace and the match conditions.
  AdmissionResult Admit(const Resource& resource, const AdmissionCall& call);
  // `object` is of the version in `resource`. A failure throws davit::Error.
  Json Convert(const Resource& resource, const Json& object, const std::string& version);

  // ---- What it did. Each Take gives what is new since the last, oldest first.

  std::vector<Write> TakeWrites();
  std::vector<RecordedEvent> TakeEvents();
  std::vector<LogLine> TakeLogs();
  std::vector<std::string> TakeTaskFailures();
  // A counter's or gauge's value, or a histogram's sum. `labels` are values in the declared order.
  std::optional<double> Metric(const std::string& name,
                               const std::vector<std::string>& labels = {}) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace davit::testing

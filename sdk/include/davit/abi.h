// The binary interface between the Davit host and a plugin. C11.
//
// Conventions
// 1. A plugin exports one symbol, davit_plugin_entry, and links against nothing in the host.
// 2. Each direction has one function: the host runs a hook through davit_plugin.call, and the
//    plugin asks for an operation through davit_host.invoke.
// 3. Payloads are UTF-8 JSON objects, given by pointer and size. Readers ignore members that they
//    do not know, and refuse values that they do not know. Members in [brackets] below may be
//    absent; null, and "" for a namespace, count as absent. An empty payload stands for {}.
//    Numbers in objects pass as text, so 64-bit integers stay exact.
// 4. No allocation and no exception crosses the interface. Each side frees what it allocated.
// 5. The interface only grows. Structs begin with their size and gain members at the end; numbers
//    keep their meaning and are never reused; an unknown number answers DAVIT_UNSUPPORTED.
// 6. Keep state in davit_call.state, never in globals: one file can run as several instances.
// 7. The same file runs in the host or in a child process, and cannot tell which.
//
// A plugin is trusted code. The host's checks guard against mistakes, not against malice.
#ifndef DAVIT_ABI_H
#define DAVIT_ABI_H

// NOLINTBEGIN(modernize-*): this header is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// For a plugin's table. A plugin that relies on level 2 says so in its manifest.
#define DAVIT_ABI_LEVEL 1u
// The newest level that this header describes. davit_host.abi_level is the host's.
#define DAVIT_NEWEST_ABI_LEVEL 2u

// ---- Statuses ----------------------------------------------------------------------------------
//
// With any status but DAVIT_OK, a reply, if there is one, is {"message": "..."}. Where the API
// server refused, it also has "code" (HTTP), "reason" and ["details"] from the server's Status.
// Treat a status that you do not know as DAVIT_ERROR.
typedef uint32_t davit_status;

#define DAVIT_OK 0u
#define DAVIT_ERROR 1u           // Any failure without a status of its own.
#define DAVIT_UNSUPPORTED 2u     // Unknown hook or operation number.
#define DAVIT_BAD_REQUEST 3u     // The payload is malformed.
#define DAVIT_BAD_HANDLE 4u      // The handle or reply is stale, or belongs to another thread.
#define DAVIT_NOT_FOUND 5u       // No such object, or no such resource.
#define DAVIT_CONFLICT 6u        // The object has changed; read it and try again.
#define DAVIT_ALREADY_EXISTS 7u  // A create found an object of that name.
#define DAVIT_INVALID 8u         // The server rejects the object, or a plugin its settings.
#define DAVIT_FORBIDDEN 9u       // The server denies the host's credentials this call.
#define DAVIT_UNDECLARED 10u     // The manifest lacks the permission, watch, index or metric.
#define DAVIT_NOT_LEADER 11u     // This instance may not write now; nothing was sent.
#define DAVIT_CANCELLED 12u      // Time-out, lost leadership or stop. A write may have happened.
#define DAVIT_UNAVAILABLE 13u    // No answer, 429 or 5xx. A write may have happened.
#define DAVIT_DRY_RUN 14u        // Outbound HTTP that a dry run does not send.
#define DAVIT_NOT_SYNCED 15u     // The watch's cache is not filled, or cannot be kept current.
#define DAVIT_TOO_LARGE 16u      // A documented limit is exceeded.
#define DAVIT_TERMINAL 17u       // From a reconcile: failed, and a retry would not help.
#define DAVIT_PANIC 18u          // From any hook: the plugin caught an exception or panic.

// ---- Types -------------------------------------------------------------------------------------

// Names a running hook or an instance to the host. Never 0, and never reused.
typedef uint64_t davit_handle;

// Borrowed bytes. From a plugin, `data` may be null when `size` is 0; from the host it never is.
typedef struct davit_bytes {
  const char* data;
  size_t size;
} davit_bytes;

// The answer to an operation. The caller sets `size`; the host fills in the rest. With too small a
// `size` the operation is not run, and answers DAVIT_BAD_REQUEST. Using the struct for another
// operation does not release what it held.
//
// Ownership: the host owns `bytes`, which are read-only and followed by a NUL.
// Lifetime:  on a hook's handle, until DAVIT_OP_RELEASE or until the hook returns. On an
//            instance's handle, until DAVIT_OP_RELEASE, which the caller must invoke, or until
//            DAVIT_HOOK_STOP returns.
typedef struct davit_reply {
  size_t size;  // sizeof(davit_reply)
  davit_bytes bytes;
  uint64_t id;  // For DAVIT_OP_RELEASE. 0 when there is nothing to release.
} davit_reply;

// Owned by the host, and valid as long as the process lives.
typedef struct davit_host {
  size_t size;
  uint32_t abi_level;
  // Runs one operation, and blocks until it ends. `request` is borrowed for the call. `reply` may
  // be null when the answer is not wanted. It never runs a hook on the calling thread, and may not
  // be called from a signal handler or after fork.
  davit_status (*invoke)(davit_handle handle, uint32_t operation, davit_bytes request,
                         davit_reply* reply);
} davit_host;

// One run of one hook. Owned by the host, and valid, with `request`, until the hook returns.
typedef struct davit_call {
  size_t size;
  const davit_host* host;
  uint32_t hook;
  // For this hook's thread only, until the hook returns.
  davit_handle handle;
  // For any thread, from DAVIT_HOOK_START until DAVIT_HOOK_STOP returns. 0 in DAVIT_HOOK_MANIFEST.
  davit_handle instance;
  // The plugin's own. DAVIT_HOOK_START sets it, and each later hook of the instance receives it.
  void* state;
  // Read-only, and followed by a NUL.
  davit_bytes request;
} davit_call;

// Owned by the plugin, and valid as long as the process lives: the host never unloads a file.
typedef struct davit_plugin {
  size_t size;
  // The lowest level of host that the plugin works with: that of the newest hook, operation or
  // member that it relies on, since an older host would ignore a newer member.
  uint32_t abi_level;
  // Runs one hook. Its answer, where it has one, goes through DAVIT_OP_ANSWER.
  davit_status (*call)(davit_call* call);
} davit_plugin;

// Called on any thread, and possibly more than once. Null refuses the host. A table longer than the
// host knows is accepted.
#define DAVIT_ENTRY_SYMBOL "davit_plugin_entry"
__attribute__((visibility("default"))) const davit_plugin* davit_plugin_entry(
    uint32_t host_abi_level);

// ---- Hooks (level 1) ---------------------------------------------------------------------------
//
// Threading: of one instance, START, LEADING, NOT_LEADING, CHANGE and STOP run one at a time.
// RECONCILE runs on worker threads, beside CHANGE, LEADING, NOT_LEADING and other keys' reconciles.
// LEADING, NOT_LEADING and STOP may answer DAVIT_UNSUPPORTED. A hook that fails gives its cause as
// the answer {"message"}. One that overruns the operator's reconcileTimeout is cancelled.

// Describes the plugin. It runs without a cluster, and depends on the request alone: not on the
// environment or on files. It may run any number of times, on any thread or in another process, and
// its `state` is null. Operations but ANSWER, RELEASE and LOG answer DAVIT_UNSUPPORTED.
//
// Request: {} or {"name": the instance's name, "config": its settings, with the schema's defaults}
// Answer:  {"name", "version", ["description"], ["configSchema"]} and, given a config, these lists:
//   ["controllers"]: {"name", ["keys"]: queued each time the instance starts to lead}
//   ["watches"]: {["group"], "version", "resource": the plural name, ["namespace"],
//       ["labelSelector"], ["fieldSelector"],
//       ["fields"]: paths that the plugin reads; absent: the whole object; []: its identity,
//       ["managedFields"]: true keeps them in a whole object or a whole "metadata",
//       ["changes"]: paths whose change matters; absent: every update does. Adds, deletes,
//           resyncs and the setting of deletionTimestamp always matter,
//       ["indexes"]: {"name", "path"}, by each string, number or boolean at the path,
//       ["resyncMs"], ["optional"]: true if the plugin can work without this cache,
//       ["handler"]: true to receive DAVIT_HOOK_CHANGE,
//       ["triggers"]: {"controller": its position, "map",
//           ["namePrefix"]: only objects whose name starts with it are mapped,
//           ["skipOwnCreates"]: a hint that the host accepts and ignores. If true, a key need
//               not run for the add of an object that is unchanged since a reconcile of that key
//               made it with DAVIT_OP_CREATE,
//           ["skipUnalteredCreates"]: a hint that the host accepts and ignores. If true, the same,
//               but only if the server stored the object as it was sent at each path in the
//               watch's "changes". The watch must then have "changes"}
//     }
//     where "map" is one of
//       "self":      the object's key;
//       "owner":     with ["ownerGroup"] and "ownerKind", the key of its controlling owner; with
//                    ["anyOwner"] true, of each such owner; ["clusterScoped"] true if the owner is;
//       "constant":  the member "key";
//       "field":     each value at "path" as a name, in the object's namespace unless
//                    ["clusterScoped"] is true;
//       "tombstone": for a deleted object only, a reconcile that carries its last known state.
//                    With ["includeUnselected"] true, also for one that still exists but no longer
//                    matches the watch's selectors.
//     An update queues the keys of both the old and the new state.
//   ["permissions"]: {["group"], "resource", ["subresource"], ["namespace"]: absent for all,
//       ["names"], "verbs": of get, list, create, update, patch, apply and delete}
//   ["events"]: the namespaces in which it records Events: "" for all, and "default" for
//       cluster-scoped objects
//   ["metrics"]: {"name", "type": "counter", "gauge" or "histogram", "help", ["labels"],
//   ["buckets"]} and ["http"]: true if it uses DAVIT_OP_HTTP.
// A key is "namespace/name" or "name". A path is an array of keys, in which "*" steps through an
// array. Paths in "changes", "indexes" and "triggers" count as declared fields, as does
// metadata.ownerReferences for an "owner" trigger.
// Wrong settings: DAVIT_INVALID, with the answer {"message", ["path"]: of the setting}.
#define DAVIT_HOOK_MANIFEST 1u

// Creates an instance, and sets davit_call.state. This is where to read the environment and files.
// The caches may not be filled yet, and the instance that this one replaces may still be running.
// After a failure the instance's handle is stale and no other hook runs, not even STOP.
// Wrong settings: as for MANIFEST.
//
// Request: {"name", "config", "dryRun": boolean}
#define DAVIT_HOOK_START 2u

// The instance may write from now on: the host leads, the caches are filled, and CHANGE has run for
// what they held. Reconciles begin when this returns, and every cached object is queued. A standby
// forgets keys after 10 minutes, so enqueue here any that no object and no "keys" list gives.
#define DAVIT_HOOK_LEADING 3u

// The instance may write no longer. Reconciles that still run are cancelled.
#define DAVIT_HOOK_NOT_LEADING 4u

// One change of a watch with "handler", oldest first, after the cache holds it. It runs on standbys
// too, and may read and enqueue but never write. A new instance first gets an add for each cached
// object. Every state of an object is given, unless the handler falls far behind or fails three
// times on one; then changes are folded, and a resync of all watches follows. A delete can come
// without its add, and also stands for an object that stopped matching the selectors. After a
// failure the change is given again, with backoff, before any later one of the same key.
//
// Request: {"watch": its position, "type": "add", "update" or "delete",
//           "object": the new state, or the last known one, ["old"]: in an update,
//           ["initial"]: true in an add of what the cache already held or first listed,
//           ["resync"]: true in an update with equal sides,
//           ["rewound"]: true in a delete that a restore of the cluster's storage caused}
// Answer:  none, or {"replay": true} to be given an add for each cached object of the watch again,
//          once no other change waits, and at most once a second.
#define DAVIT_HOOK_CHANGE 5u

// Brings one key to its wanted state. A key never runs twice at a time.
//
// Request: {"controller": its position, "key", "namespace", "name",
//           "failures": this key's consecutive failures,
//           ["tombstone"]: {"watch", "object", "rewound": boolean,
//               ["unselected"]: true if the object still exists; absent if the host cannot tell}}
//          A tombstone is queued by uid, separately from its namespace/name key, and is retried
//          until its reconcile is done, even after DAVIT_TERMINAL.
// Status:  DAVIT_OK: done or, with the answer {"requeueAfterMs": 0 or more}, to run again then.
//          DAVIT_TERMINAL: failed, with no retry. Any other: failed, and retried with backoff.
#define DAVIT_HOOK_RECONCILE 6u

// Ends the instance: join its threads and free its state. No other hook of it is running or will
// run. It is not called after a crash, or while a hook is stuck.
#define DAVIT_HOOK_STOP 7u

// ---- Operations (level 1) ----------------------------------------------------------------------
//
// Once a hook is cancelled, all operations but ANSWER, RELEASE, LOG and METRIC answer
// DAVIT_CANCELLED. So do those on an instance's handle, from just before DAVIT_HOOK_STOP.
//
// Writes and Events need the handle of a LEADING or RECONCILE hook or, between LEADING and
// NOT_LEADING, the instance's; elsewhere they answer DAVIT_NOT_LEADER. In a dry run the server
// answers a write as it would, but nothing changes, in cached reads either, and Events are logged.

// Sets the running hook's answer, which the host copies; the last one counts. On a hook's handle
// only.
#define DAVIT_OP_ANSWER 1u

// Frees a reply early. It takes no JSON: pass the reply itself as `reply`, on the handle that
// obtained it. The host clears it, and releasing a cleared reply does nothing.
#define DAVIT_OP_RELEASE 2u

// Answers DAVIT_OK, or DAVIT_CANCELLED when the work should end.
#define DAVIT_OP_CHECK_CANCELLED 3u

// Request: {"level": "debug", "info", "warn" or "error", "message", ["fields"]: {name: value}}
#define DAVIT_OP_LOG 4u

// Request: {"metric": its position, ["labels"]: values in the declared order, "action", ["value"]}
//          The action is "add" (counter, gauge), "set" (gauge), "observe" (histogram) or "remove".
#define DAVIT_OP_METRIC 5u

// Request: {"controller": its position, "key", ["afterMs"]}
#define DAVIT_OP_ENQUEUE 6u

// Cached reads. An object has apiVersion, kind, the watch's fields, and the identity in its
// metadata: name, namespace, uid, resourceVersion, generation and deletionTimestamp. One that was
// cut to "fields" also has the member DAVIT_PARTIAL_MARK, and no write accepts it as its body.
// Outside DAVIT_HOOK_CHANGE, reads never show a state older than the instance's own last write.
#define DAVIT_PARTIAL_MARK "davit.dev/partial"

// Request: {"watch": its position, ["namespace"], "name"}
// Reply:   the object. DAVIT_NOT_FOUND is an ordinary answer, and has no reply.
#define DAVIT_OP_CACHE_GET 7u

// Request: {"watch", ["namespace"], ["labelSelector"]: needs its labels among the fields}
// Reply:   {"items": objects, ordered by key}
#define DAVIT_OP_CACHE_LIST 8u

// Request: as for CACHE_LIST, with "index": its name, and "value": a string
// Reply:   {"items": objects, ordered by key}
#define DAVIT_OP_CACHE_LOOKUP 9u

// Request: {"watch", "index"}
// Reply:   {"total": objects in the cache, "counts": {value: objects that have it}}
#define DAVIT_OP_CACHE_COUNT 10u

// Calls to the API server. Each request has a target, and needs a permission that covers it:
//   ["group"], "version", "resource", ["namespace"], ["name"], ["subresource"]
// The reply is the server's, whole; from a subresource that answers text, it is {"body": text}.
// The Content-Type tells which. If the text is not UTF-8, "bodyBase64" also has its exact bytes.

#define DAVIT_OP_GET 11u
// Also: ["labelSelector"], ["fieldSelector"], ["limit"], ["continue"]. Items of built-in resources
// lack apiVersion and kind.
#define DAVIT_OP_LIST 12u
// Also: "object". The target has a name only with a subresource.
#define DAVIT_OP_CREATE 13u
// Also: "object".
#define DAVIT_OP_UPDATE 14u
// Also: "patch", and ["type"]: "merge" (the default), "json" or "strategic".
#define DAVIT_OP_PATCH 15u
// Server-side apply, as the field manager davit/NAME. Also: "object", ["force"].
#define DAVIT_OP_APPLY 16u
// Also: ["uid"] and ["resourceVersion"] as preconditions, ["propagationPolicy"],
// ["gracePeriodSeconds"].
#define DAVIT_OP_DELETE 17u

// Records an Event, later and at best effort; repeats are counted, not created again.
//
// Request: {"object": {"apiVersion", "kind", ["namespace"], "name", ["uid"]},
//           "type": "Normal" or "Warning", "reason", "message"}
#define DAVIT_OP_EVENT 18u

// Outbound HTTP or HTTPS. Any method but GET and HEAD counts as a write. Redirects are not
// followed, and the host never sends a write twice.
//
// Request: {"method", "url", ["headers"]: {name: value}, ["body"] or ["bodyBase64"],
//           ["timeoutMs"]: 30000}
// Reply:   {"status", "headers": {lower-case name: value}, "body" or, if that is not UTF-8,
//           "bodyBase64"}, with DAVIT_OK for every HTTP status.
#define DAVIT_OP_HTTP 19u

// ---- Level 2 -----------------------------------------------------------------------------------
//
// A level 1 host ignores members that it does not know, "dryRun" among them. So check
// davit_host.abi_level before using anything below; in MANIFEST, fail with a message if it is 1.
//
// A manifest claims this level with "abiLevel": 2. An unknown member of it, or of a call to the API
// server, is then an error. It may also have:
//   in a controller, ["backoff"]: {["baseMs"]: 5, ["maxMs"]: 1000000}, for the retries of its keys
//   in a watch, ["namespaces"] in place of "namespace". The watch reads as one cache. A namespace
//       that cannot be listed holds back no other, and a read that covers it is DAVIT_NOT_SYNCED
//   in an index, ["paths"] in place of "path": an object is found by a value at any of them
//   in a trigger, ["keyPrefix"]: text that is put before each key, but not a tombstone's
//   in a permission, "*" as its group or resource; the verb deletecollection; and the
//       verbs bind, escalate, use, approve, sign and impersonate, which only the server checks
//   ["tasks"]: {"name", ["everyReplica"]: true to run on standbys too}
//   ["readiness"]: {["periodMs"]: 5000}, to receive DAVIT_HOOK_READY
//   ["crds"]: CustomResourceDefinitions, each an object, or a string with one or more in YAML
//   ["webhooks"]: see DAVIT_HOOK_WEBHOOK
//   ["shardable"]: true if an operator may divide its keys among replicas. Each replica must then
//       queue every key by itself. LEADING, NOT_LEADING, the leader's tasks and writes on the
//       instance's handle belong to the holder of shard 0; other shards are reconciled without them
//
// A call to the API server may also have:
//   ["query"]: {name: a string, number or boolean, or an array of those}. It may not start a stream
//       ("watch", "follow"), or set what a member sets in another way
//   ["dryRun"]: true to have this one write checked, but not stored
//   ["fieldValidation"]: "Strict" to have unknown and repeated fields refused, "Warn" or "Ignore"
// DAVIT_OP_HTTP may also have, each as PEM: ["ca"], trusted in place of the system's roots, and
// ["clientCertificate"] with ["clientKey"].

// Runs one task, on a thread of its own and beside all hooks but START and STOP. reconcileTimeout
// does not apply. A task for the leader starts after each LEADING, may write, and is cancelled when
// the instance stops leading. One for every replica starts once the caches are filled, and may not
// write. Both are cancelled when the instance stops, and must then return: STOP waits for that.
//
// Request: {"task": its position, "failures": its consecutive failures}
// Status:  DAVIT_OK: finished. Any other: failed, and run again with backoff.
#define DAVIT_HOOK_TASK 8u

// The plugin's own readiness check. It runs like a task for every replica, once in each period. The
// plugin is ready while the last run answered DAVIT_OK; it keeps working in either case.
#define DAVIT_HOOK_READY 9u

// One call of a webhook. It runs on every replica, on many threads at once and beside all hooks but
// START and STOP. It may read, but never write. In an admission webhook, a cached read waits for
// the cache's first list. The hook is cancelled shortly before the API server would give up. Any
// status but DAVIT_OK is a failure, to which "failurePolicy" applies. An instance with webhooks
// serves them until its successor can, so its STOP may run after that one has begun to lead.
//
// The manifest's "webhooks" are {"type": "validating", "mutating" or "conversion", ["group"],
// "resource"}. The first two types also have:
//   "name": a DNS label, "version", ["subresource"]. Group, version and resource may be "*"
//   ["operations"]: of CREATE, UPDATE, DELETE and CONNECT; absent: the first two
//   ["namespaceSelector"], ["objectSelector"]: label selectors, as text
//   ["matchConditions"]: {"name", "expression": in CEL}
//   ["failurePolicy"]: "Fail" (the default) or "Ignore", ["timeoutSeconds"]: 10, from 1 to 30
//   ["reinvocationPolicy"]: for a mutating one, "Never" (the default) or "IfNeeded"
//   ["systemNamespaces"]: true to be called for kube-system and the host's namespace too
//   ["fields"]: paths. The hook gets only these of each object, with its identity; lists stay whole
//
// Admission
// Request: {"webhook": its position, "request": the AdmissionRequest of admission.k8s.io/v1}
// Answer:  none to admit, or {["denials"]: {"message", ["field"]}, ["warnings"]: strings,
//           ["object"]: from a mutating webhook, the object as it should be, ["base"]}
//          The host's patch makes the changes from "base" to "object", and no others. The default
//          "base" is the object that the hook got. With {}, "object" need hold only what to set.
//
// Conversion, once for each object
// Request: {"webhook": its position, "object", "version": the one to convert it to}
// Answer:  {"object"}. The host sets its apiVersion and kind, and its metadata if it has none.
#define DAVIT_HOOK_WEBHOOK 10u

// Adds a watch, from any hook, and on a standby too. It needs "abiLevel": 2, and the permissions
// list and watch. It holds nothing back while it syncs, and its triggers queue every object once it
// has. A second call with the same name replaces the watch or, if the request is the same, does
// nothing.
//
// A new instance, or a restarted process, begins with no added watches. The host keeps the earlier
// caches for 30 s after its own are filled: adding a watch again under its name needs no list, and
// delivers the deletes in between.
//
// Request: a watch as in the manifest, with "name"
// Reply:   {"watch": the number that stands for a position in cached reads and in CHANGE}
// Its tombstones have "watchName" and "resource": {"group", "version", "resource"}, and no "watch".
#define DAVIT_OP_ADD_WATCH 20u

// Ends an added watch. Its keys and tombstones stay queued, but its waiting changes are dropped.
//
// Request: {"name"}. An unknown name is DAVIT_NOT_FOUND.
#define DAVIT_OP_REMOVE_WATCH 21u

// Request: {"watch"}
// Reply:   {"unsynced": [{"namespace", "problem": "" while its first list runs}]}
#define DAVIT_OP_WATCH_STATUS 22u

// Asks the server for a kind or resource. It needs no permission, and nothing is cached.
//
// Request: {["group"], ["version"]: absent for the most preferred that has it, "kind" or
// "resource"} Reply:   {"group", "version", "resource", "kind", "namespaced"}, or DAVIT_NOT_FOUND
#define DAVIT_OP_DISCOVER 23u

// Deletes every selected object. The target has no name. Cached reads hide at once those objects
// that needed no finalizer and no grace period.
// Also: ["labelSelector"], ["fieldSelector"], ["propagationPolicy"], ["gracePeriodSeconds"].
#define DAVIT_OP_DELETE_COLLECTION 24u

// The host's wall clock, which a test can advance.
//
// Reply: {"unixMicros"}
#define DAVIT_OP_NOW 25u

// Waits on the host's clock. It answers DAVIT_CANCELLED as soon as the work should end.
//
// Request: {"ms"}
#define DAVIT_OP_SLEEP 26u

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // DAVIT_ABI_H

// PluginRig for other languages than C++, with JSON for arguments and results. The Rust SDK uses
// it.
#ifndef DAVIT_TESTING_RIG_C_API_H
#define DAVIT_TESTING_RIG_C_API_H

#ifdef __cplusplus
extern "C" {
#endif

// For the thread that made it.
typedef struct davit_rig davit_rig;

davit_rig* davit_rig_new(void);
void davit_rig_free(davit_rig* rig);

// Request: {"call": "open", "path", ["name"], ["config"]} first. After that, "call" is a function
// of
//          PluginRig in camelCase, and its arguments are, as far as it has them:
//            "resource": {"group", "version", "plural", "kind", "namespaced"}
//            "key": "namespace/name", or the namespace for denyWatches
//            "value": any other argument; a duration is in nanoseconds
//          inject takes "verb", "plural", "code" and "times", metric takes "name", and convert
//          takes "version". The value of admit is an AdmissionCall, with its members in camelCase.
// Reply:   {"value"}, or {"status", "message"} after a failure. It lasts until the next call.
const char* davit_rig_call(davit_rig* rig, const char* request);

// Call it after "open". `serve` is called once at a time, on any thread, with {"method", "url",
// "headers", "bodyBase64"}. It returns {"status", "headers", "bodyBase64"}, or null to fail.
void davit_rig_serve_http(davit_rig* rig, const char* (*serve)(void* context, const char* request),
                          void* context);

#ifdef __cplusplus
}
#endif

#endif  // DAVIT_TESTING_RIG_C_API_H

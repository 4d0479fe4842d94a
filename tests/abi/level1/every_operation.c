// A plugin of ABI level 1 that uses every hook and operation, and checks what it gets.
//
// Frozen, like the header beside it: every later host must run it as it is. For that reason it
// uses nothing from the SDK, and looks at replies only by searching their text.
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

typedef struct settings {
  char name_space[64];
  char url[128];
} settings;

// One run of a hook. After the first surprise, it invokes nothing more.
typedef struct run {
  const davit_call* call;
  davit_reply reply;
  uint32_t failed_operation;
} run;

// Invokes an operation, and expects a status and a part of the reply. In both texts ' stands for ".
__attribute__((format(printf, 5, 6))) static void expect(run* r, uint32_t operation,
                                                         davit_status status, const char* part,
                                                         const char* format, ...) {
  if (r->failed_operation != 0) return;
  char request[2048];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(request, sizeof request, format, arguments);
  va_end(arguments);
  char wanted[128];
  (void)snprintf(wanted, sizeof wanted, "%s", part);
  for (char* c = request; (c = strchr(c, '\'')) != NULL;) *c = '"';
  for (char* c = wanted; (c = strchr(c, '\'')) != NULL;) *c = '"';

  r->reply.size = sizeof(davit_reply);
  const davit_bytes bytes = {request, strlen(request)};
  const davit_status got = r->call->host->invoke(r->call->handle, operation, bytes, &r->reply);
  if (got != status ||
      (*wanted != '\0' && (!r->reply.bytes.size || !strstr(r->reply.bytes.data, wanted)))) {
    r->failed_operation = operation;
    (void)fprintf(stderr, "level1 surprise: %s gave status %u and %.*s\n", request, got,
                  (int)r->reply.bytes.size, r->reply.bytes.size ? r->reply.bytes.data : "");
  }
}

static void say(run* r, const char* message) {
  expect(r, DAVIT_OP_LOG, DAVIT_OK, "", "{'level':'info','message':'level1 %s','fields':{'abi':1}}",
         message);
}

// Copies the string that follows `key` in the request.
static bool read_setting(const davit_call* call, const char* key, char* out, size_t capacity) {
  const char* at = call->request.size > 0 ? strstr(call->request.data, key) : NULL;
  const char* begin = at ? strchr(at + strlen(key), '"') : NULL;
  if (begin == NULL) return false;
  (void)snprintf(out, capacity, "%.*s", (int)strcspn(begin + 1, "\""), begin + 1);
  return true;
}

static bool read_settings(const davit_call* call, settings* out) {
  return read_setting(call, "\"namespace\"", out->name_space, sizeof out->name_space) &&
         read_setting(call, "\"url\"", out->url, sizeof out->url);
}

#define IDENTITY                                                                           \
  "'name':'level1','version':'1.0.0','description':'Uses all of level 1','configSchema':{" \
  "'type':'object','required':['namespace','url'],"                                        \
  "'properties':{'namespace':{'type':'string'},'url':{'type':'string'}}}"

static void describe(run* r) {
  settings s;
  if (!read_settings(r->call, &s)) {
    expect(r, DAVIT_OP_ANSWER, DAVIT_OK, "", "{" IDENTITY "}");
    return;
  }
  expect(
      r, DAVIT_OP_ANSWER, DAVIT_OK, "",
      "{" IDENTITY
      ",'controllers':[{'name':'tour','keys':['begin']}],"
      "'watches':[{'version':'v1','resource':'configmaps','namespace':'%s',"
      "  'fields':[['data'],['metadata','labels']],'changes':[['data']],'handler':true,"
      "  'indexes':[{'name':'colour','path':['data','colour']}],"
      "  'triggers':[{'controller':0,'map':'tombstone','namePrefix':'seed'}]}],"
      "'permissions':[{'resource':'configmaps','namespace':'%s',"
      "  'verbs':['get','list','create','update','patch','apply','delete']}],"
      "'events':['%s'],'http':true,"
      "'metrics':[{'name':'level1_tours_total','type':'counter','help':'Tours.','labels':['by']},"
      "  {'name':'level1_depth','type':'gauge','help':'Depth.'},"
      "  {'name':'level1_seconds','type':'histogram','help':'Time.','buckets':[1,2]}]}",
      s.name_space, s.name_space, s.name_space);
}

// The test has made the ConfigMap "seed", with the label kind=seed and the colour red.
static void read_the_cache(run* r, const char* ns) {
  expect(r, DAVIT_OP_CACHE_GET, DAVIT_NOT_FOUND, "", "{'watch':0,'namespace':'%s','name':'no'}",
         ns);
  expect(r, DAVIT_OP_CACHE_LIST, DAVIT_OK, "'red'", "{'watch':0,'labelSelector':'kind=seed'}");
  expect(r, DAVIT_OP_CACHE_LOOKUP, DAVIT_OK, "'seed'",
         "{'watch':0,'index':'colour','value':'red'}");
  expect(r, DAVIT_OP_CACHE_COUNT, DAVIT_OK, "'red'", "{'watch':0,'index':'colour'}");
  expect(r, DAVIT_OP_CACHE_GET, DAVIT_OK, DAVIT_PARTIAL_MARK,
         "{'watch':0,'namespace':'%s','name':'seed'}", ns);
  expect(r, DAVIT_OP_RELEASE, DAVIT_OK, "", "%s", "");
  if (r->failed_operation == 0 && r->reply.id != 0) r->failed_operation = DAVIT_OP_RELEASE;
}

#define TARGET "'version':'v1','resource':'configmaps','namespace':'%s'"
#define OBJECT(data) \
  "'object':{'apiVersion':'v1','kind':'ConfigMap','metadata':{'name':'made'},'data':{" data "}}"

static void call_the_server(run* r, const char* ns) {
  expect(r, DAVIT_OP_GET, DAVIT_OK, "'creationTimestamp'", "{" TARGET ",'name':'seed'}", ns);
  expect(r, DAVIT_OP_LIST, DAVIT_OK, "'red'", "{" TARGET ",'labelSelector':'kind','limit':5}", ns);
  expect(r, DAVIT_OP_CREATE, DAVIT_OK, "'uid'", "{" TARGET "," OBJECT("'created':'1'") "}", ns);
  expect(r, DAVIT_OP_CREATE, DAVIT_ALREADY_EXISTS, "409", "{" TARGET "," OBJECT("") "}", ns);
  expect(r, DAVIT_OP_UPDATE, DAVIT_OK, "'updated'",
         "{" TARGET ",'name':'made'," OBJECT("'updated':'1'") "}", ns);
  expect(r, DAVIT_OP_PATCH, DAVIT_OK, "'merged'",
         "{" TARGET ",'name':'made','patch':{'data':{'merged':'1'}}}", ns);
  expect(r, DAVIT_OP_PATCH, DAVIT_OK, "'added'",
         "{" TARGET
         ",'name':'made','type':'json','patch':[{'op':'add','path':'/data/added','value':'1'}]}",
         ns);
  expect(r, DAVIT_OP_PATCH, DAVIT_CONFLICT, "'Conflict'",
         "{" TARGET
         ",'name':'made','type':'strategic','patch':{'metadata':{'resourceVersion':'1'}}}",
         ns);
  expect(r, DAVIT_OP_APPLY, DAVIT_OK, "'davit/",
         "{" TARGET ",'name':'made','force':true," OBJECT("'applied':'1'") "}", ns);
  expect(r, DAVIT_OP_CACHE_GET, DAVIT_OK, "'applied'", "{'watch':0,'namespace':'%s','name':'made'}",
         ns);
  expect(r, DAVIT_OP_DELETE, DAVIT_CONFLICT, "", "{" TARGET ",'name':'seed','uid':'other'}", ns);
  expect(r, DAVIT_OP_DELETE, DAVIT_OK, "", "{" TARGET ",'name':'seed'}", ns);
  expect(r, DAVIT_OP_GET, DAVIT_NOT_FOUND, "'NotFound'", "{" TARGET ",'name':'seed'}", ns);
}

static void tell_the_world(run* r, const settings* s) {
  expect(r, DAVIT_OP_METRIC, DAVIT_OK, "", "{'metric':0,'labels':['c'],'action':'add','value':1}");
  expect(r, DAVIT_OP_METRIC, DAVIT_OK, "", "{'metric':0,'labels':['d'],'action':'add','value':1}");
  expect(r, DAVIT_OP_METRIC, DAVIT_OK, "", "{'metric':0,'labels':['d'],'action':'remove'}");
  expect(r, DAVIT_OP_METRIC, DAVIT_OK, "", "{'metric':1,'action':'set','value':7}");
  expect(r, DAVIT_OP_METRIC, DAVIT_OK, "", "{'metric':2,'action':'observe','value':1.5}");
  expect(r, DAVIT_OP_EVENT, DAVIT_OK, "",
         "{'object':{'apiVersion':'v1','kind':'ConfigMap','namespace':'%s','name':'made'},"
         "'type':'Normal','reason':'Toured','message':'Level 1 was here'}",
         s->name_space);
  expect(r, DAVIT_OP_HTTP, DAVIT_OK, "'pong'",
         "{'method':'POST','url':'%s','headers':{'X-Level':'1'},'body':'ping','timeoutMs':60000}",
         s->url);
}

static davit_status reconcile(run* r, const settings* s) {
  const char* request = r->call->request.data;
  if (strstr(request, "\"tombstone\"")) {
    if (strstr(request, "\"red\"")) say(r, "tombstone");
  } else if (strstr(request, "\"begin\"")) {
    expect(r, DAVIT_OP_CHECK_CANCELLED, DAVIT_OK, "", "{}");
    read_the_cache(r, s->name_space);
    call_the_server(r, s->name_space);
    tell_the_world(r, s);
    expect(r, DAVIT_OP_ENQUEUE, DAVIT_OK, "", "{'controller':0,'key':'later','afterMs':10}");
    say(r, "toured");
  } else {
    say(r, "later");
    expect(r, DAVIT_OP_ANSWER, DAVIT_OK, "", "{'requeueAfterMs':200}");
  }
  return r->failed_operation == 0 ? DAVIT_OK : DAVIT_TERMINAL;
}

static davit_status run_hook(davit_call* call) {
  if (call->size < sizeof(davit_call) || call->host->size < sizeof(davit_host)) return DAVIT_ERROR;
  run r = {.call = call};
  switch (call->hook) {
    case DAVIT_HOOK_MANIFEST:
      describe(&r);
      break;
    case DAVIT_HOOK_START:
      call->state = calloc(1, sizeof(settings));
      if (call->state == NULL || !read_settings(call, call->state)) abort();
      say(&r, "start");
      break;
    case DAVIT_HOOK_LEADING:
      say(&r, "leading");
      break;
    case DAVIT_HOOK_NOT_LEADING:
      say(&r, "not-leading");
      break;
    case DAVIT_HOOK_CHANGE:
      if (strstr(call->request.data, "\"initial\"")) say(&r, "change");
      break;
    case DAVIT_HOOK_RECONCILE:
      return reconcile(&r, call->state);
    case DAVIT_HOOK_STOP:
      say(&r, "stop");
      free(call->state);
      break;
    default:
      return DAVIT_UNSUPPORTED;
  }
  return r.failed_operation == 0 ? DAVIT_OK : DAVIT_ERROR;
}

const davit_plugin* davit_plugin_entry(uint32_t host_abi_level) {
  static const davit_plugin kPlugin = {sizeof(davit_plugin), DAVIT_ABI_LEVEL, run_hook};
  return host_abi_level >= DAVIT_ABI_LEVEL ? &kPlugin : NULL;
}

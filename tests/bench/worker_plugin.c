// Declares the manifest that its settings give, does one kind of work in each reconcile, and logs
// when it has done as many as expected. It parses no reply, so the host's costs are what shows.
#include <davit/c_helpers.h>
#include <stdatomic.h>

typedef struct {
  bool patches;       // Each reconcile patches its Pod, and looks it up in the index "name".
  int64_t lists;      // Of the whole cache, in each reconcile.
  int64_t expected;   // Reconciles.
  atomic_llong done;  // Reconciles.
} worker;

static davit_bytes setting(const davit_call* call, const char* name) {
  return davit_json_get(davit_json_get(call->request, "config"), name);
}

static davit_status describe(const davit_call* call) {
  static const char kPods[] = "{\"version\": \"v1\", \"resource\": \"pods\"}";
  // The host first asks without settings, to learn their schema.
  const davit_bytes watch = setting(call, "watch");
  return davit_invoke(
      call, DAVIT_OP_ANSWER, NULL,
      "{'name': 'bench-worker', 'version': '0.1.0', 'controllers': %v, 'watches': [%v],"
      " 'permissions': [{'resource': 'pods', 'verbs': ['patch']}],"
      " 'configSchema': {'type': 'object', 'properties': {'controllers': {'type': 'array'},"
      "     'watch': {'type': 'object', 'additionalProperties': true},"
      "     'patches': {'type': 'boolean'},"
      "     'lists': {'type': 'integer'}, 'expected': {'type': 'integer'}}}}",
      setting(call, "controllers"),
      watch.size > 0 ? watch : (davit_bytes){kPods, sizeof kPods - 1});
}

static davit_status start(davit_call* call) {
  worker* const self = calloc(1, sizeof *self);
  if (self == NULL) return DAVIT_ERROR;
  self->patches = davit_json_is_true(setting(call, "patches"));
  self->lists = davit_json_int(setting(call, "lists"), 0);
  self->expected = davit_json_int(setting(call, "expected"), 0);
  call->state = self;
  return DAVIT_OK;
}

static davit_status report_if_done(const davit_call* call, int64_t done, size_t list_bytes) {
  if (done != ((const worker*)call->state)->expected) return DAVIT_OK;
  return davit_invoke(call, DAVIT_OP_LOG, NULL,
                      "{'level': 'info', 'message': 'all done', 'fields': {'listKiB': %d}}",
                      (int)(list_bytes / 1024));
}

static bool patch_and_look_up(const davit_call* call) {
  const davit_bytes name = davit_json_get(call->request, "name");
  return davit_invoke(call, DAVIT_OP_PATCH, NULL,
                      "{'version': 'v1', 'resource': 'pods', 'namespace': %v, 'name': %v,"
                      " 'patch': {'metadata': {'labels': {'seen': 'true'}}}}",
                      davit_json_get(call->request, "namespace"), name) == DAVIT_OK &&
         davit_invoke(call, DAVIT_OP_CACHE_LOOKUP, NULL,
                      "{'watch': 0, 'index': 'name', 'value': %v}", name) == DAVIT_OK;
}

static davit_status reconcile(const davit_call* call) {
  worker* const self = call->state;
  if (self->patches && !patch_and_look_up(call)) {
    return davit_fail(call, DAVIT_ERROR, "a patch or a look-up failed");
  }
  size_t list_bytes = 0;
  for (int64_t i = 0; i < self->lists; ++i) {
    davit_reply reply = {sizeof(davit_reply), {"", 0}, 0};
    const davit_status status = davit_invoke(call, DAVIT_OP_CACHE_LIST, &reply, "{'watch': 0}");
    if (status != DAVIT_OK) return davit_pass_on(call, status, &reply);
    list_bytes = reply.bytes.size;
    (void)davit_release(call->host, call->handle, &reply);
  }
  return report_if_done(call, atomic_fetch_add(&self->done, 1) + 1, list_bytes);
}

static davit_status run_hook(davit_call* call) {
  switch (call->hook) {
    case DAVIT_HOOK_MANIFEST:
      return describe(call);
    case DAVIT_HOOK_START:
      return start(call);
    case DAVIT_HOOK_LEADING:
      return report_if_done(call, 0, 0);
    case DAVIT_HOOK_RECONCILE:
      return reconcile(call);
    case DAVIT_HOOK_STOP:
      free(call->state);
      return DAVIT_OK;
    default:
      return DAVIT_UNSUPPORTED;
  }
}

const davit_plugin* davit_plugin_entry(uint32_t host_abi_level) {
  static const davit_plugin kPlugin = {sizeof(davit_plugin), DAVIT_ABI_LEVEL, run_hook};
  (void)host_abi_level;
  return &kPlugin;
}

// Reconciles every Pod over and over, and does nothing but call the host. It parses no reply, so
// nearly all the time that it takes is the host's.
#define _POSIX_C_SOURCE 200809L
#include <davit/c_helpers.h>

// How many calls of each kind one reconcile makes.
typedef struct {
  int64_t gets;
  int64_t lookups;
  int64_t empty_calls;
} settings;

static davit_status describe(const davit_call* call) {
  return davit_invoke(
      call, DAVIT_OP_ANSWER, NULL,
      "{'name': 'bench-reader', 'version': '0.1.0',"
      " 'configSchema': {'type': 'object', 'properties': {'gets': {'type': 'integer'},"
      "     'lookups': {'type': 'integer'}, 'emptyCalls': {'type': 'integer'}}},"
      " 'controllers': [{'name': 'pods'}],"
      " 'watches': [{'version': 'v1', 'resource': 'pods',"
      "     'fields': [['metadata', 'labels'], ['metadata', 'ownerReferences'],"
      "                ['spec', 'nodeName'], ['status', 'phase']],"
      "     'indexes': [{'name': 'name', 'path': ['metadata', 'name']}],"
      "     'triggers': [{'controller': 0, 'map': 'self'}]}]}");
}

static davit_status start(davit_call* call) {
  settings* const wanted = malloc(sizeof *wanted);
  if (wanted == NULL) return DAVIT_ERROR;
  const davit_bytes config = davit_json_get(call->request, "config");
  wanted->gets = davit_json_int(davit_json_get(config, "gets"), 0);
  wanted->lookups = davit_json_int(davit_json_get(config, "lookups"), 0);
  wanted->empty_calls = davit_json_int(davit_json_get(config, "emptyCalls"), 0);
  call->state = wanted;
  return DAVIT_OK;
}

// Copies the string that follows `member` in the request, with its quotes. A Pod's name and
// namespace hold no escapes, and a general JSON reader would cost as much as the call.
static char* append_value(char* out, const davit_call* call, const char* member) {
  const char* const value = strstr(call->request.data, member) + strlen(member);
  const size_t size = (size_t)(strchr(value + 1, '"') + 1 - value);
  memcpy(out, value, size);
  return out + size;
}

// The request is `head`, the key's name and its namespace.
static davit_status repeat(const davit_call* call, int64_t times, uint32_t operation,
                           const char* head) {
  if (times == 0) return DAVIT_OK;
  char text[512];  // Names have at most 253 bytes, and namespaces 63.
  char* end = append_value(stpcpy(text, head), call, "\"name\":");
  end = stpcpy(append_value(stpcpy(end, ",\"namespace\":"), call, "\"namespace\":"), "}");
  const davit_bytes request = {text, (size_t)(end - text)};
  davit_status status = DAVIT_OK;
  for (int64_t i = 0; i < times && status == DAVIT_OK; ++i) {
    davit_reply reply = {sizeof(davit_reply), {"", 0}, 0};
    status = call->host->invoke(call->handle, operation, request, &reply);
  }
  return status;
}

static davit_status reconcile(const davit_call* call) {
  const settings* const wanted = call->state;
  if (repeat(call, wanted->gets, DAVIT_OP_CACHE_GET, "{\"watch\":0,\"name\":") ||
      repeat(call, wanted->lookups, DAVIT_OP_CACHE_LOOKUP,
             "{\"watch\":0,\"index\":\"name\",\"value\":") ||
      repeat(call, wanted->empty_calls, DAVIT_OP_CHECK_CANCELLED, "{\"name\":")) {
    return davit_fail(call, DAVIT_ERROR, "the host refused a call");
  }
  static const char kAgain[] = "{\"requeueAfterMs\":0}";
  const davit_bytes again = {kAgain, sizeof kAgain - 1};
  return call->host->invoke(call->handle, DAVIT_OP_ANSWER, again, NULL);
}

static davit_status run_hook(davit_call* call) {
  switch (call->hook) {
    case DAVIT_HOOK_MANIFEST:
      return describe(call);
    case DAVIT_HOOK_START:
      return start(call);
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

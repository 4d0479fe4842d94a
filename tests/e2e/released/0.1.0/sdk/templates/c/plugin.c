// Keeps an annotation on labelled ConfigMaps equal to the number of their entries.
#include <davit/c_helpers.h>

#define ANNOTATION "davit.dev/keys"

static davit_status describe(const davit_call* call) {
  return davit_invoke(call, DAVIT_OP_ANSWER, NULL,
                      "{'name': 'my-plugin', 'version': '0.1.0',"
                      " 'description': 'Counts the entries of labelled ConfigMaps',"
                      " 'controllers': [{'name': 'configmaps'}],"
                      " 'watches': [{'version': 'v1', 'resource': 'configmaps',"
                      "              'labelSelector': 'davit.dev/example=my-plugin',"
                      "              'fields': [['data'], ['metadata', 'annotations', %s]],"
                      "              'triggers': [{'controller': 0, 'map': 'self'}]}],"
                      " 'permissions': [{'resource': 'configmaps', 'verbs': ['patch']}]}",
                      ANNOTATION);
}

static davit_status reconcile(const davit_call* call) {
  const davit_bytes name_space = davit_json_get(call->request, "namespace");
  const davit_bytes name = davit_json_get(call->request, "name");

  davit_reply reply;
  davit_status status = davit_invoke(call, DAVIT_OP_CACHE_GET, &reply,
                                     "{'watch': 0, 'namespace': %v, 'name': %v}", name_space, name);
  if (status == DAVIT_NOT_FOUND) return DAVIT_OK;  // Deleted, or no longer labelled.
  if (status != DAVIT_OK) return davit_pass_on(call, status, &reply);

  char keys[24];
  (void)snprintf(keys, sizeof keys, "%zu", davit_json_count(davit_json_get(reply.bytes, "data")));
  const davit_bytes metadata = davit_json_get(reply.bytes, "metadata");
  const davit_bytes annotations = davit_json_get(metadata, "annotations");
  if (davit_json_equals(davit_json_get(annotations, ANNOTATION), keys)) return DAVIT_OK;

  status = davit_invoke(call, DAVIT_OP_PATCH, &reply,
                        "{'version': 'v1', 'resource': 'configmaps', 'namespace': %v, 'name': %v,"
                        " 'patch': {'metadata': {'annotations': {%s: %s}}}}",
                        name_space, name, ANNOTATION, keys);
  return status == DAVIT_NOT_FOUND ? DAVIT_OK : davit_pass_on(call, status, &reply);
}

static davit_status run_hook(davit_call* call) {
  switch (call->hook) {
    case DAVIT_HOOK_MANIFEST:
      return describe(call);
    case DAVIT_HOOK_START:  // To keep state, set call->state here and free it in DAVIT_HOOK_STOP.
      return DAVIT_OK;
    case DAVIT_HOOK_RECONCILE:
      return reconcile(call);
    default:
      return DAVIT_UNSUPPORTED;
  }
}

const davit_plugin* davit_plugin_entry(uint32_t host_abi_level) {
  static const davit_plugin kPlugin = {sizeof(davit_plugin), DAVIT_ABI_LEVEL, run_hook};
  (void)host_abi_level;
  return &kPlugin;
}

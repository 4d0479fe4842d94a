// What a plugin in C includes: the ABI, JSON, and calls to the host that take a JSON format as
// davit_json_write does.
#ifndef DAVIT_C_HELPERS_H
#define DAVIT_C_HELPERS_H

// NOLINTBEGIN(modernize-*): this header is C.
#include "davit/abi.h"
#include "davit/c_json.h"

static inline davit_status davit_detail_invoke(const davit_host* host, davit_handle handle,
                                               uint32_t operation, davit_reply* reply,
                                               const char* format, va_list* arguments) {
  const davit_reply empty = {sizeof(davit_reply), {"", 0}, 0};
  if (reply != NULL) *reply = empty;
  davit_json_writer request = {NULL, 0, 0, false};
  davit_json_vwrite(&request, format, arguments);
  const davit_status status =
      request.failed ? DAVIT_ERROR
                     : host->invoke(handle, operation, davit_json_text(&request), reply);
  davit_json_free(&request);
  return status;
}

// Runs an operation from a hook. `reply` may be null and need not be initialized; its bytes are
// valid until the hook returns.
static inline davit_status davit_invoke(const davit_call* call, uint32_t operation,
                                        davit_reply* reply, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const davit_status status =
      davit_detail_invoke(call->host, call->handle, operation, reply, format, &arguments);
  va_end(arguments);
  return status;
}

// Runs an operation on any handle. A plugin's own threads use davit_call.instance, and must call
// davit_release for each reply.
static inline davit_status davit_invoke_on(const davit_host* host, davit_handle handle,
                                           uint32_t operation, davit_reply* reply,
                                           const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const davit_status status =
      davit_detail_invoke(host, handle, operation, reply, format, &arguments);
  va_end(arguments);
  return status;
}

static inline davit_status davit_release(const davit_host* host, davit_handle handle,
                                         davit_reply* reply) {
  const davit_bytes none = {NULL, 0};
  return host->invoke(handle, DAVIT_OP_RELEASE, none, reply);
}

// Ends a hook with the status of an operation, and with its message if it failed:
//   return davit_pass_on(call, status, &reply);
// A reconcile whose outbound HTTP a dry run did not send is done, as a retry would not help.
static inline davit_status davit_pass_on(const davit_call* call, davit_status status,
                                         const davit_reply* reply) {
  if (status == DAVIT_DRY_RUN && call->hook == DAVIT_HOOK_RECONCILE) return DAVIT_OK;
  if (status != DAVIT_OK) {
    (void)call->host->invoke(call->handle, DAVIT_OP_ANSWER, reply->bytes, NULL);
  }
  return status;
}

// Ends a hook with a failure of its own:
//   return davit_fail(call, DAVIT_TERMINAL, "spec.size is negative");
static inline davit_status davit_fail(const davit_call* call, davit_status status,
                                      const char* message) {
  (void)davit_invoke(call, DAVIT_OP_ANSWER, NULL, "{'message': %s}", message);
  return status;
}

// NOLINTEND(modernize-*)

#endif  // DAVIT_C_HELPERS_H

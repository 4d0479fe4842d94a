# The script behind davit_add_push. FILE is the plugin's file, in the current folder.
if("$ENV{IMAGE}" STREQUAL "")
  message(FATAL_ERROR "Set IMAGE to the tag to push to, such as registry.example/acme:1.0")
endif()
find_program(ORAS oras REQUIRED)
separate_arguments(flags UNIX_COMMAND "$ENV{ORAS_FLAGS}")
execute_process(
  COMMAND "${ORAS}" push ${flags} --artifact-type application/vnd.davit.plugin.v1 "$ENV{IMAGE}"
    "${FILE}:application/vnd.davit.plugin.so.v1"
  COMMAND_ERROR_IS_FATAL ANY)

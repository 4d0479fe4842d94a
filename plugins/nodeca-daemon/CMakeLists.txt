# The script is a file of its own, so that it can be checked and run as one.
file(READ node-ca.sh NODE_SCRIPT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS node-ca.sh)
configure_file(node_script.h.in node_script.h @ONLY)

davit_add_bundled_plugin(nodeca-daemon nodeca_daemon.cc)
target_include_directories(nodeca-daemon PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
davit_generate(nodeca-daemon api.h NAMESPACE nodeca::api KIND
  "apps/v1/DaemonSet:status.numberAvailable,status.numberUnavailable,status.observedGeneration")

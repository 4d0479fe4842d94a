davit_add_plugin(sdk-probe probe_plugin.cc)
target_link_libraries(sdk-probe PRIVATE Threads::Threads)
davit_add_plugin(sdk-keeper keeper_plugin.cc)
davit_add_plugin(sdk-poller poller_plugin.cc)
target_compile_options(sdk-poller PRIVATE -O0)
davit_add_plugin(sdk-heartbeat heartbeat_plugin.cc)
target_link_libraries(sdk-heartbeat PRIVATE Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
davit_add_test(unit_sdk LABEL unit SOURCES ${sources} LIBRARIES Davit::testkit
  DEPENDS sdk-probe sdk-keeper sdk-poller lease-labeler pod-census namespace-ca notice-board reaper)
target_compile_definitions(unit_sdk PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PROBE="$<TARGET_FILE:sdk-probe>"
  KEEPER="$<TARGET_FILE:sdk-keeper>"
  POLLER="$<TARGET_FILE:sdk-poller>"
  REAPER="$<TARGET_FILE:reaper>"
  LEASE_LABELER="$<TARGET_FILE:lease-labeler>"
  POD_CENSUS="$<TARGET_FILE:pod-census>"
  NAMESPACE_CA="$<TARGET_FILE:namespace-ca>"
  PLUGIN_FILE="$<TARGET_FILE:notice-board>")

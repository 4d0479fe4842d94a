davit_add_plugin(sdk-probe probe_plugin.cc)
target_link_libraries(sdk-probe PRIVATE Threads::Threads)
davit_add_plugin(sdk-keeper keeper_plugin.cc)
davit_add_plugin(sdk-poller poller_plugin.cc)
target_compile_options(sdk-poller PRIVATE -O0)
davit_add_plugin(sdk-heartbeat heartbeat_plugin.cc)
target_link_libraries(sdk-heartbeat PRIVATE Threads::Threads)
set(gadgets ${PROJECT_SOURCE_DIR}/tests/fixtures/types/gadgets.yaml)
davit_add_plugin(sdk-typed typed_plugin.cc)
target_compile_options(sdk-typed PRIVATE -O0)
davit_embed_file(sdk-typed ${gadgets} kCrd)
davit_generate(sdk-typed api.h CRD ${gadgets}
  KIND "test.davit.dev/v1/Gadget:spec.count,spec.parts.sizes,status")

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
list(APPEND sources ${PROJECT_SOURCE_DIR}/sdk/examples/cronjob/schedule.cc)
davit_add_test(unit_sdk LABEL unit SOURCES ${sources} LIBRARIES Davit::testkit
  DEPENDS sdk-probe sdk-keeper sdk-poller lease-labeler pod-census namespace-ca notice-board reaper
    cronjob sdk-typed webhook-probe webhook-labeler)
davit_generate(unit_sdk api.h CRD ${gadgets} KIND v1/Pod:spec.nodeName)
target_compile_definitions(unit_sdk PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PROBE="$<TARGET_FILE:sdk-probe>"
  KEEPER="$<TARGET_FILE:sdk-keeper>"
  POLLER="$<TARGET_FILE:sdk-poller>"
  TYPED="$<TARGET_FILE:sdk-typed>"
  CRONJOB="$<TARGET_FILE:cronjob>"
  WEBHOOK_PROBE="$<TARGET_FILE:webhook-probe>"
  WEBHOOK_LABELER="$<TARGET_FILE:webhook-labeler>"
  REAPER="$<TARGET_FILE:reaper>"
  LEASE_LABELER="$<TARGET_FILE:lease-labeler>"
  POD_CENSUS="$<TARGET_FILE:pod-census>"
  NAMESPACE_CA="$<TARGET_FILE:namespace-ca>"
  PLUGIN_FILE="$<TARGET_FILE:notice-board>")

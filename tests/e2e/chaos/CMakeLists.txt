davit_add_plugin(cache-probe cache_probe.cc)
target_compile_options(cache-probe PRIVATE -O0)

davit_add_test(e2e_chaos LABEL e2e SOURCES chaos_test.cc
  LIBRARIES davit_ucloud_stand_in
  DEPENDS davit cache-probe lease-labeler nodeca-daemon vip-release)
target_compile_definitions(e2e_chaos PRIVATE DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DAVIT_CACHE_PROBE="$<TARGET_FILE:cache-probe>")

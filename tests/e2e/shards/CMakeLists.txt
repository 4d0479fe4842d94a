davit_add_plugin(shard-probe shard_probe.cc)
target_compile_options(shard-probe PRIVATE -O0)

davit_add_test(e2e_shards LABEL e2e SOURCES layout_test.cc moves_test.cc operating_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit cronjob namespace-ca)

davit_add_test(e2e_shard_chaos LABEL e2e SOURCES chaos_test.cc witness.cc
  LIBRARIES Davit::testkit davit_test_support
  DEPENDS davit shard-probe)
target_compile_definitions(e2e_shard_chaos PRIVATE DAVIT_SHARD_PROBE="$<TARGET_FILE:shard-probe>")

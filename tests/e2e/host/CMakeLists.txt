davit_add_plugin(probe probe_plugin.cc OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(probe_test OBJECT probe_test.cc)
target_compile_options(probe_test PRIVATE -O0)
target_compile_definitions(probe_test PRIVATE DAVIT_PROBE="$<TARGET_FILE:probe>")
target_link_libraries(probe_test PUBLIC Davit::testkit davit_test_support GTest::gtest)

# Several programs, so that their waiting overlaps; few, since each starts a control plane.
davit_add_test(e2e_watching LABEL e2e SOURCES watching_test.cc
  LIBRARIES probe_test DEPENDS davit probe lease-labeler)
davit_add_test(e2e_outages LABEL e2e SOURCES outage_test.cc test_kit_test.cc waiting_test.cc
  LIBRARIES probe_test DEPENDS davit probe lease-labeler nodeca-daemon vip-release)
target_compile_definitions(e2e_outages PRIVATE DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
davit_add_test(e2e_reconciling LABEL e2e SOURCES reconciling_test.cc scale_test.cc
  LIBRARIES probe_test DEPENDS davit probe)

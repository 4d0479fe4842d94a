davit_add_plugin(two-writes two_writes.cc)
target_compile_options(two-writes PRIVATE -O0)

davit_add_test(e2e_leadership LABEL e2e SOURCES leadership_test.cc
  LIBRARIES Davit::testkit davit_test_support
  DEPENDS davit two-writes)
target_compile_definitions(e2e_leadership PRIVATE DAVIT_TWO_WRITES="$<TARGET_FILE:two-writes>")

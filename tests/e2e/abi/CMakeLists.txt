davit_add_test(e2e_abi LABEL e2e
  SOURCES compatibility_test.cc guards_test.cc payloads_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit davit_toolchain_fixtures)

davit_add_test(e2e_examples LABEL e2e SOURCES examples_test.cc sdk_test.cc
  LIBRARIES Davit::testkit davit_test_support
  DEPENDS davit pod-census namespace-ca notice-board sdk-keeper sdk-heartbeat)
target_compile_definitions(e2e_examples PRIVATE
  KEEPER="$<TARGET_FILE:sdk-keeper>"
  HEARTBEAT="$<TARGET_FILE:sdk-heartbeat>"
  NOTICE_CRD="${PROJECT_SOURCE_DIR}/sdk/examples/notice-board/crd.yaml")

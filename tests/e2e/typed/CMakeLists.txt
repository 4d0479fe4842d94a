davit_add_test(e2e_typed LABEL e2e SOURCES examples_test.cc generate_test.cc types_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit cronjob sdk-typed davit_rust)
target_compile_definitions(e2e_typed PRIVATE
  TYPES_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures/types"
  CRONJOB="$<TARGET_FILE:cronjob>" TYPED="$<TARGET_FILE:sdk-typed>"
  RELOADER="${DAVIT_CARGO_DIR}/debug/libreloader.so"
  RUST_PROBE="${DAVIT_CARGO_DIR}/debug/libprobe.so")

davit_add_test(e2e_scaffold LABEL e2e SOURCES scaffold_test.cc LIBRARIES Davit::testkit
  DEPENDS davit)
target_compile_definitions(e2e_scaffold PRIVATE
  DAVIT_CMAKE="${CMAKE_COMMAND}" DAVIT_CTEST="${CMAKE_CTEST_COMMAND}" DAVIT_CARGO="${DAVIT_CARGO}"
  DAVIT_CLANG="${DAVIT_CLANG}" DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

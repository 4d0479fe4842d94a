davit_add_test(e2e_scaffold LABEL e2e SOURCES scaffold_test.cc LIBRARIES Davit::testkit
  DEPENDS davit)
target_compile_definitions(e2e_scaffold PRIVATE
  DAVIT_CMAKE="${CMAKE_COMMAND}" DAVIT_CTEST="${CMAKE_CTEST_COMMAND}" DAVIT_CARGO="${DAVIT_CARGO}"
  DAVIT_CLANG="${DAVIT_CLANG}" DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DAVIT_SANITIZE="${DAVIT_SANITIZE}")

# The templates, under this project's warnings and with flags for the linter.
set(templates ${PROJECT_SOURCE_DIR}/sdk/templates)
add_library(davit_templates OBJECT ${templates}/c/plugin.c ${templates}/shared/tests/plugin_test.cc
  ${templates}/cpp-crd/plugin.cc ${templates}/cpp-crd/tests/plugin_test.cc)
davit_embed_file(davit_templates ${templates}/shared-crd/crd.yaml kCrd)
davit_generate(davit_templates api.h CRD ${templates}/shared-crd/crd.yaml
  KIND "v1/ConfigMap:metadata.labels,data")
target_link_libraries(davit_templates PRIVATE Davit::testkit GTest::gtest)
target_compile_options(davit_templates PRIVATE -O0)
target_compile_definitions(davit_templates PRIVATE PLUGIN_FILE="")

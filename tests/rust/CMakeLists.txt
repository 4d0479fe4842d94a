# The Cargo workspace: the Rust SDK, its example, its template and the tests in this folder.
set(cargo ${CMAKE_COMMAND} -E env DAVIT_PREFIX=${PROJECT_BINARY_DIR}
  CARGO_TARGET_DIR=${DAVIT_CARGO_DIR} ${DAVIT_CARGO} --offline)

# Cargo knows best what is out of date, so this always runs.
add_custom_target(davit_rust ALL
  COMMAND ${cargo} build --quiet --workspace --all-targets
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
add_dependencies(davit_rust davit davit_testkit)

# A program that rustc built cannot load a sanitized test kit.
if(NOT DAVIT_SANITIZE)
  add_test(NAME rust COMMAND ${cargo} test --workspace WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(rust PROPERTIES LABELS unit TIMEOUT 900)
endif()

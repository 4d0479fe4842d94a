find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# Not required here: the demo, the benchmark and the lint configure this folder, and use neither.
# Not cached: ./dev test may install clang 19 after ./dev bench has found an older one.
find_program(DAVIT_CLANG NAMES clang++-19 clang++ NO_CACHE)
find_program(DAVIT_CARGO cargo)
set(DAVIT_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo)

# davit_add_test(NAME LABEL unit|e2e|slow SOURCES ... [LIBRARIES ...] [DEPENDS ...])
function(davit_add_test name)
  cmake_parse_arguments(ARG "" "LABEL" "SOURCES;LIBRARIES;DEPENDS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  # Test code spends its time being compiled, not being run.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(ARG_DEPENDS)
    add_dependencies(${name} ${ARG_DEPENDS})
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS ${ARG_LABEL} TIMEOUT 900)
endfunction()

davit_add_subdirectories()

cmake_minimum_required(VERSION 3.22)
project(Davit VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A Kubernetes controller manager that loads its reconcilers as plugins")

option(DAVIT_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(DAVIT_BUILD_FUZZERS "Build the libFuzzer targets, with clang and without the tests" OFF)
option(DAVIT_WERROR "Treat compiler warnings as errors" OFF)
set(DAVIT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/BuildSettings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(host)
add_subdirectory(sdk)
add_subdirectory(plugins)
include(cmake/InstallSdk.cmake)
include(cmake/Packaging.cmake)
if(DAVIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(demo)
elseif(DAVIT_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()

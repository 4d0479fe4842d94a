cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type")
project(my-plugin LANGUAGES C)

find_package(Davit REQUIRED)
davit_add_plugin(plugin plugin.c OUTPUT_NAME my-plugin)
target_compile_options(plugin PRIVATE -Wall -Wextra)

enable_testing()
add_subdirectory(tests)

cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Debug CACHE STRING "Debug builds fastest; ship RelWithDebInfo")
project(my-plugin LANGUAGES C)

find_package(Davit REQUIRED)
davit_add_plugin(plugin plugin.c OUTPUT_NAME my-plugin)
target_compile_options(plugin PRIVATE -Wall -Wextra)
install(TARGETS plugin LIBRARY DESTINATION lib/davit/plugins)
davit_add_push(plugin)

enable_testing()
add_subdirectory(tests)

cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Debug CACHE STRING "Debug builds fastest; ship RelWithDebInfo")
project(my-plugin LANGUAGES CXX)

find_package(Davit REQUIRED)
davit_add_plugin(plugin plugin.cc OUTPUT_NAME my-plugin PRECOMPILE)
davit_embed_file(plugin crd.yaml kCrd)
davit_generate(plugin api.h CRD crd.yaml KIND "v1/ConfigMap:metadata.labels,data")
target_compile_options(plugin PRIVATE -Wall -Wextra)
install(TARGETS plugin LIBRARY DESTINATION lib/davit/plugins)
davit_add_push(plugin)

enable_testing()
add_subdirectory(tests)

add_compile_options(${DAVIT_HOST_COMPILE_OPTIONS})

# One library for each folder, so that a dependency in the wrong direction fails to link.
function(davit_host_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(davit_${folder} STATIC ${sources})
  target_include_directories(davit_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(davit_${folder} PUBLIC ${ARGN})
endfunction()

davit_host_library(base Threads::Threads fmt::fmt PkgConfig::prometheus)
target_link_libraries(davit_base PRIVATE spdlog::spdlog yaml-cpp OpenSSL::Crypto)
target_include_directories(davit_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
set_source_files_properties(base/version.cc PROPERTIES
  COMPILE_DEFINITIONS DAVIT_VERSION="${PROJECT_VERSION}")

davit_host_library(net davit_base)
target_link_libraries(davit_net PRIVATE Boost::headers OpenSSL::SSL)

davit_host_library(kube davit_net)
target_include_directories(davit_kube SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

davit_host_library(cache davit_kube)
target_link_libraries(davit_cache PRIVATE PkgConfig::zstd)

davit_host_library(queue davit_base)

davit_host_library(election davit_kube)

davit_host_library(plugin davit_cache davit_queue davit_election davit_abi)
target_link_libraries(davit_plugin PRIVATE Boost::headers ${CMAKE_DL_LIBS})

davit_host_library(manager davit_plugin)

add_subdirectory(cli)

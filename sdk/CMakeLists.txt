add_library(davit_abi INTERFACE)
target_include_directories(davit_abi INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)

# The installed package offers the same target.
add_library(davit_sdk INTERFACE)
target_link_libraries(davit_sdk INTERFACE davit_abi)
target_include_directories(davit_sdk SYSTEM INTERFACE ${RAPIDJSON_INCLUDE_DIR})
add_library(Davit::sdk ALIAS davit_sdk)

# davit_add_bundled_plugin(NAME source...): a plugin that the host finds by its name.
function(davit_add_bundled_plugin name)
  davit_add_plugin(${name} ${ARGN} OUTPUT_DIRECTORY ${DAVIT_PLUGIN_DIR})
  install(TARGETS ${name} LIBRARY DESTINATION lib/davit/plugins)
endfunction()

# davit_add_example(NAME source...)
function(davit_add_example name)
  davit_add_plugin(${name} ${ARGN} OUTPUT_DIRECTORY ${DAVIT_EXAMPLE_DIR})
  install(TARGETS ${name} LIBRARY DESTINATION lib/davit/examples)
endfunction()

davit_add_subdirectories()

set(released ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0)
set(templates ${released}/sdk/templates)
# A new warning in these files could not be fixed.
set(options -O0 -Wno-error)

# Each template against the released headers, and against the current ones.
foreach(source c/plugin.c cpp/plugin.cc)
  get_filename_component(language ${source} DIRECTORY)
  foreach(sdk released current)
    set(plugin template-${language}-${sdk})
    davit_add_plugin(${plugin} ${templates}/${source})
    target_compile_options(${plugin} PRIVATE ${options})
    list(APPEND plugins ${plugin})
  endforeach()
  # Without Davit::sdk, so that no current header can be found.
  set_target_properties(template-${language}-released PROPERTIES
    LINK_LIBRARIES "" INCLUDE_DIRECTORIES "${released}/sdk/include;${RAPIDJSON_INCLUDE_DIR}")
endforeach()

# Built once, and run for each plugin.
add_executable(released_template_test ${templates}/shared/tests/plugin_test.cc)
target_link_libraries(released_template_test PRIVATE Davit::testkit GTest::gtest_main)
target_compile_options(released_template_test PRIVATE ${options})
target_compile_definitions(released_template_test PRIVATE [[PLUGIN_FILE=getenv("PLUGIN_FILE")]])

davit_add_test(e2e_released LABEL e2e SOURCES released_test.cc LIBRARIES Davit::testkit
  DEPENDS davit lease-labeler released_template_test ${plugins})
target_compile_definitions(e2e_released PRIVATE
  RELEASED_DIR="${released}" BUILT_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  DAVIT_CMAKE="${CMAKE_COMMAND}" DAVIT_CARGO="${DAVIT_CARGO}"
  DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

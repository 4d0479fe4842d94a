file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)

# The ordinary build only makes sure that they compile.
if(NOT DAVIT_BUILD_FUZZERS)
  add_library(fuzzer_objects OBJECT ${fuzzers})
  target_compile_options(fuzzer_objects PRIVATE -O0)
  target_link_libraries(fuzzer_objects PRIVATE davit_base)
  return()
endif()

add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignored.txt)

# The parsers alone, since instrumenting the whole host would take many times longer.
set(parsers json/json_scanner.cc json/json_view.cc json/json_writer.cc base/text.cc
  cache/field_path.cc cache/projection.cc
  wire/list_decoder.cc wire/object_skimmer.cc kube/selector.cc wire/watch_decoder.cc)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/host/)
add_library(fuzzed_parsers STATIC ${parsers})
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzed_parsers PUBLIC fmt::fmt davit_abi)

add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzed_parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()

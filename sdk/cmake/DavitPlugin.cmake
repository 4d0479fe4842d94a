# davit_add_plugin(NAME source... [OUTPUT_NAME file] [OUTPUT_DIRECTORY folder])
#
# Builds NAME.so from C or C++ sources, as the target NAME. It exports the entry symbol alone, so
# that plugins cannot clash, and a symbol that nothing defines fails the link, not the load.
function(davit_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "OUTPUT_NAME;OUTPUT_DIRECTORY" "")
  if(NOT ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "davit_add_plugin(${name}) needs at least one source file")
  endif()
  set(version_script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)

  add_library(${name} MODULE ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE Davit::sdk)
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    SUFFIX .so
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS ${version_script})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(CXX IN_LIST languages)
    target_compile_features(${name} PRIVATE cxx_std_20)
  endif()
  if(ARG_OUTPUT_NAME)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${ARG_OUTPUT_NAME})
  endif()
  if(ARG_OUTPUT_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ARG_OUTPUT_DIRECTORY})
  endif()

  target_link_options(${name} PRIVATE "LINKER:--version-script=${version_script}")
  # A sanitizer's runtime may be in the program that loads the plugin.
  if(NOT DAVIT_SANITIZE AND NOT "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-fsanitize=")
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# davit_embed_file(TARGET FILE VARIABLE)
#
# Lets the target's C or C++ sources include "NAME.h", where NAME is the file's name. That header
# defines VARIABLE, an array with the file's text and a NUL. Use it for a CRD or a template.
function(davit_embed_file target file variable)
  get_filename_component(path "${file}" ABSOLUTE)
  get_filename_component(name "${file}" NAME)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  if(bytes MATCHES "x00")
    message(FATAL_ERROR "${file} holds a NUL, as UTF-16 text does: save it as UTF-8")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-embedded")
  file(CONFIGURE OUTPUT "${folder}/${name}.h"
    CONTENT "#pragma once\nstatic const char ${variable}[] = {${bytes}0};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()

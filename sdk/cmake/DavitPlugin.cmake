# davit_add_plugin(NAME source... [PRECOMPILE] [OUTPUT_NAME file] [OUTPUT_DIRECTORY folder])
#
# Builds NAME.so from C or C++ sources, as the target NAME. It exports the entry symbol alone, so
# that plugins cannot clash, and a symbol that nothing defines fails the link, not the load.
#
# PRECOMPILE compiles the C++ SDK once, with the plugin's own flags, and not again after each edit.
function(davit_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "PRECOMPILE" "OUTPUT_NAME;OUTPUT_DIRECTORY" "")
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
  if(ARG_PRECOMPILE)
    set(sdk ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/precompiled.cc)
    target_sources(${name} PRIVATE ${sdk})
    set_source_files_properties(${sdk} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    target_compile_definitions(${name} PRIVATE DAVIT_PRECOMPILED)
    target_precompile_headers(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<davit/davit.h$<ANGLE-R>>")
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

# davit_generate(TARGET HEADER [CRD file...] [KIND kind...] [NAMESPACE name])
#
# Lets the target's sources include HEADER, which `davit generate` writes again when a CRD changes.
# The target davit_generated writes all such headers and compiles nothing.
function(davit_generate target header)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "NAMESPACE" "CRD;KIND")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "davit_generate(${target}): expected CRD or KIND before ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  set(arguments "")
  set(files "")
  foreach(file IN LISTS ARG_CRD)
    get_filename_component(path "${file}" ABSOLUTE)
    list(APPEND arguments --crd "${path}")
    list(APPEND files "${path}")
  endforeach()
  foreach(kind IN LISTS ARG_KIND)
    list(APPEND arguments --kind "${kind}")
  endforeach()
  if(ARG_NAMESPACE)
    list(APPEND arguments --namespace "${ARG_NAMESPACE}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-generated")
  add_custom_command(OUTPUT "${folder}/${header}"
    COMMAND Davit::davit generate --lang cpp ${arguments} -o "${folder}/${header}"
    DEPENDS Davit::davit ${files}
    VERBATIM)
  string(MAKE_C_IDENTIFIER "${target}-${header}" generator)
  add_custom_target(${generator} DEPENDS "${folder}/${header}")
  if(NOT TARGET davit_generated)
    add_custom_target(davit_generated)
  endif()
  add_dependencies(davit_generated ${generator})
  add_dependencies(${target} ${generator})
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

# davit_add_push(TARGET)
#
# Adds the target push, which builds the plugin and pushes it with oras to the tag that the
# environment variable IMAGE names. ORAS_FLAGS may hold more arguments, such as --plain-http.
function(davit_add_push target)
  add_custom_target(push
    COMMAND "${CMAKE_COMMAND}" "-DFILE=$<TARGET_FILE_NAME:${target}>"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/push.cmake"
    WORKING_DIRECTORY "$<TARGET_FILE_DIR:${target}>"
    USES_TERMINAL VERBATIM)
  add_dependencies(push ${target})
endfunction()

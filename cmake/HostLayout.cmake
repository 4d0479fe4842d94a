# A host mostly sleeps, so it wakes to cold CPU caches and pays for each page of code that it
# touches. These settings keep that code small and in one place. See docs/contributing.md.
include(CheckLinkerFlag)

# Only g++ makes objects that serve both the optimised link of the host and the tests' quick ones.
# A builder's own choice about link-time optimisation is left alone.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT DAVIT_SANITIZE
    AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION
    AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE
    AND NOT "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-f(no-)?lto")
  set(DAVIT_HOST_COMPILE_OPTIONS -flto -ffat-lto-objects)
  set(DAVIT_HOST_LINK_OPTIONS -flto=auto -ffunction-sections -fdata-sections)
  add_link_options($<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,davit>>:-fno-lto>)
endif()

# davit_place_together(TARGET LIST_FILE): the file names one function on each line. A name that no
# function has does no harm.
function(davit_place_together target list_file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list_file})
  file(STRINGS ${list_file} patterns REGEX "^[^#]")
  # The compiler names its variants of a function NAME.something.
  list(TRANSFORM patterns REPLACE "^.+$" "*(.text.\\0 .text.\\0.*)")
  list(JOIN patterns "\n" patterns)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.ld)
  file(CONFIGURE OUTPUT ${script} @ONLY
    CONTENT "SECTIONS { .text.busy : {\n${patterns}\n} } INSERT BEFORE .text;\n")
  check_linker_flag(CXX "LINKER:-T,${script}" DAVIT_LINKER_INSERTS_SECTIONS)
  if(DAVIT_LINKER_INSERTS_SECTIONS)
    target_link_options(${target} PRIVATE "LINKER:-T,${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

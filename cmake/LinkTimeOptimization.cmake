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

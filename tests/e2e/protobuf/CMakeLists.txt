davit_add_test(e2e_protobuf LABEL e2e SOURCES difference_test.cc fallback_test.cc seeded.cc
  LIBRARIES davit_cache_reflector davit_puppet davit_test_support DEPENDS davit)

# The same against an older server, and with that server's table against the current one.
if(NOT DAVIT_SANITIZE)
  add_test(NAME slow_older_server COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-older-server
    $<TARGET_FILE:e2e_protobuf> $<TARGET_FILE:davit-schema-table>)
  set_tests_properties(slow_older_server PROPERTIES LABELS slow TIMEOUT 900)
endif()
